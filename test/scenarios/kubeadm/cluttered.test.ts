import { expect } from "vitest";
import { lines } from "../../lab/files.ts";
import type { Host } from "../../lab/host.ts";
import type { Lab } from "../../lab/lab.ts";
import { ageCertificates } from "../../support/ageing.ts";
import { differing, filesOn, namedIn } from "../../support/changed-files.ts";
import { BUILT_IN_DATA, expectWorking } from "../../support/checks.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import { expectRepair, expectSaid } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const MANIFESTS = "/etc/kubernetes/manifests";
const HAPROXY = "/etc/haproxy/haproxy.cfg";
const CONTRACTOR = "/home/contractor/.kube/config";
const [M1, MOVED_M1, STALE] = ["198.18.1.1", "198.18.2.1", "198.18.1.50"];

/** A stand-in for a registry on the first master: its image is on the host already, under both of its addresses. */
const holdRegistryImage = (host: Host) =>
  host.run(`
    image=$(ctr -n k8s.io images ls -q | grep -v '^198' | grep -m1 kube-scheduler:)
    for registry in ${M1} ${MOVED_M1}; do ctr -n k8s.io images tag --force $image $registry:5000/scheduler:v1; done`);

async function clutter(lab: Lab) {
  const [m1, m2, m3, w1, lb] = ["m1", "m2", "m3", "w1", "lb"].map((name) => lab.host(name));
  // Nothing answers at the identity provider's address; the API servers only keep trying.
  const oidc = `s,^\\( *- \\)kube-apiserver$,&\\n\\1--oidc-issuer-url=https://${M1}:5556/dex\\n\\1--oidc-client-id=lab,`;
  for (const master of [m1, m2, m3]) {
    await master.run(`sed -i '${oidc}' ${MANIFESTS}/kube-apiserver.yaml`);
    await master.run(`sed -i 's,image: .*,image: ${M1}:5000/scheduler:v1,' ${MANIFESTS}/kube-scheduler.yaml`);
  }
  await m1.run("ln -sf /etc/kubernetes/admin.conf /root/.kube/config");
  await m3.run(`echo '${STALE} w1' >>/etc/hosts`);
  await w1.writeFile("/etc/fstab", lines(`${STALE}:/export /mnt/${M1} nfs noauto 0 0`));
  await w1.writeFile(
    "/home/dev/.kube/config",
    "kind: Config\nclusters:\n- cluster: {certificate-authority-data: {{ ca }}}\n",
  );

  const asContractor = "kubeadm kubeconfig user --client-name contractor --org system:masters";
  await lb.writeFile(
    HAPROXY,
    (await lb.readFile(HAPROXY)) +
      lines("listen shop", "  bind *:8080", "  server m2 m2:8081", "  server web 198.18.9.9:8081"),
  );
  await lb.run(`mv ${HAPROXY} /etc/haproxy/real.cfg; ln -s real.cfg ${HAPROXY}`);

  await lab.powerOnAll();
  await Promise.all([m1, m2, m3].map(holdRegistryImage));
  await Promise.all([m1, m2, m3].map((master) => master.run("systemctl restart kubelet")));
  await lab.waitUntilWorking();
  await w1.writeFile(CONTRACTOR, await m1.run(asContractor));
  await ageCertificates(m1, [w1], "/home/contractor", -1);
  const nfs = { server: STALE, path: "/export" };
  const spec = { capacity: { storage: "1Gi" }, accessModes: ["ReadWriteMany"], nfs };
  const input = JSON.stringify({ apiVersion: "v1", kind: "PersistentVolume", metadata: { name: "shared" }, spec });
  await lab.kubectl(["create", "--validate=false", "-f", "-"], { input });
}

scenario(
  "on a cluttered cluster, a wiped master and a move change only the files that the plan named, and a rollback leaves none changed",
  { kind: "ha", power: "off", main: true },
  async ({ lab, operator }) => {
    const [m2, w1, lb] = ["m2", "w1", "lb"].map((name) => lab.host(name));
    const contractorsCertificate = () => w1.run(`grep client-certificate-data ${CONTRACTOR}`);
    async function expectOnlyNamedChanges(hosts: Host[]) {
      const before = await filesOn(hosts);
      const named = await namedIn(lab, await operator.preview());
      await expectRepair(lab, operator, BUILT_IN_DATA);
      const changed = differing(before, await filesOn(hosts));
      expect(changed.filter((place) => !named.includes(place))).toEqual([]);
      return changed;
    }
    await clutter(lab);
    const expired = await contractorsCertificate();
    await operator.adopt(lab.hosts);

    await m2.wipe();
    await holdRegistryImage(m2);
    operator.declare(m2);
    await expectOnlyNamedChanges(lab.hosts.filter((host) => host !== m2));
    expect(await m2.readFile(`${MANIFESTS}/kube-apiserver.yaml`)).toContain(`--oidc-issuer-url=https://${M1}:5556/dex`);
    expect(await m2.readFile(`${MANIFESTS}/kube-scheduler.yaml`)).toContain(`image: ${M1}:5000/`);

    const original = await filesOn(lab.hosts);
    const old = await moveEveryHost(lab);
    operator.declareAll();
    const changed = await expectOnlyNamedChanges(lab.hosts);
    expect(changed).toEqual(expect.arrayContaining(["m1:/etc/kubernetes/admin.conf", "lb:/etc/haproxy/real.cfg"]));
    for (const kept of ["w1:/etc/fstab", "m1:/root/.kube/config", `lb:${HAPROXY}`]) expect(changed).not.toContain(kept);
    await lab.host("m1").run("kubectl --kubeconfig /root/.kube/config --cache-dir /tmp/kubectl get nodes");
    expect(await lab.kubectl(["get", "pv", "shared", "-o=jsonpath={.spec.nfs.server}"])).toBe(STALE);
    expect(await lb.readFile(HAPROXY)).toMatch(/shop\n.*\n {2}server m2 m2:8081\n {2}server web 198.18.9.9:8081\n$/);
    expect(await contractorsCertificate()).toBe(expired);

    await lab.powerOffAll();
    await lab.powerOnAll(old);
    operator.declareAll();
    expectSaid(await operator.kubemend("rollback", "--yes"), "Rolled back");
    expect(differing(original, await filesOn(lab.hosts))).toEqual([]);
    await expectWorking(lab, BUILT_IN_DATA);
  },
);
