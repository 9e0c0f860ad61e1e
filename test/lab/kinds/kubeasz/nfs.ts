// A stand-in for the kernel's NFS server. exportfs is the real one; NFS-Ganesha serves what it has exported, to the
// same clients, but as empty folders in memory.
import { stringify } from "yaml";
import type { Cluster } from "../../cluster.ts";
import { lines, writeTree } from "../../files.ts";
import type { Host } from "../../host.ts";
import { UNITS } from "./plan.ts";

export const NFS_EXPORT = "/data/nfs";
/** The name of a PersistentVolume on the export, and of its claim. */
export const VOLUME = "shop-data";

const SERVE = `#!/bin/bash
exec >/run/ganesha.conf
echo 'NFS_CORE_PARAM { Protocols = 4; Enable_NLM = false; Enable_RQUOTA = false; Enable_UDP = false; }'
echo 'NFSV4 { Graceless = true; } NFS_KRB5 { Active_krb5 = false; }'
for path in $(cut -f1 /var/lib/nfs/etab | sort -u); do
  echo "EXPORT { Export_Id = $((++id)); Path = $path; Pseudo = $path; SecType = sys; FSAL { Name = MEM; }"
  # Ganesha wants a network's own address, where the kernel takes any address in it.
  grep -oP "^$path\\t\\K[^(]+" /var/lib/nfs/etab | sed -E 's,[0-9]+/24$,0/24,; s/.*/CLIENT { Clients = &; Access_Type = RW; }/'
  echo "}"
done
exec ganesha.nfsd -F -L STDERR -f /run/ganesha.conf -p /run/ganesha.pid >&2
`;

const FILES = {
  "/usr/local/lib/nfs-stand-in": SERVE,
  [`${UNITS}/nfs-server.service`]: lines(
    ["[Unit]", "Description=Stand-in for the NFS server", "Wants=nfs-exported.path"],
    ["[Service]", "ExecStartPre=/usr/sbin/exportfs -r", "ExecStart=/bin/bash /usr/local/lib/nfs-stand-in"],
    ["ExecReload=/usr/sbin/exportfs -r", "KillSignal=SIGKILL", "[Install]", "WantedBy=multi-user.target"],
  ),
  [`${UNITS}/nfs-exported.path`]: lines("[Path]", "PathChanged=/var/lib/nfs/etab"),
  [`${UNITS}/nfs-exported.service`]: lines("[Service]", "ExecStart=systemctl try-restart nfs-server"),
};

/** Exports a folder to the clients' networks, and binds a claim to a volume on it. */
export async function serveVolume(cluster: Cluster, server: Host, clients: Host[]) {
  const exports = clients.map(({ address }) => `${NFS_EXPORT} ${address}/24(rw,sync,no_root_squash,no_subtree_check)`);
  await writeTree(server.root, { ...FILES, "/etc/exports": lines(exports) });
  await server.run(`mkdir -p ${NFS_EXPORT}; systemctl enable --now nfs-server`);

  const size = { storage: "1Gi" };
  const object = (kind: string, spec: object) =>
    stringify({
      apiVersion: "v1",
      kind,
      metadata: { name: VOLUME },
      spec: { accessModes: ["ReadWriteMany"], ...spec },
    });
  const nfs = { server: server.address, path: NFS_EXPORT };
  const volume = object("PersistentVolume", { capacity: size, persistentVolumeReclaimPolicy: "Delete", nfs });
  const claim = object("PersistentVolumeClaim", { resources: { requests: size }, volumeName: VOLUME });
  await cluster.kubectl(["apply", "--validate=false", "-f", "-"], { input: `${volume}---\n${claim}` });
  await cluster.kubectl(["wait", `pvc/${VOLUME}`, "--for=jsonpath={.status.phase}=Bound", "--timeout=40s"]);
}
