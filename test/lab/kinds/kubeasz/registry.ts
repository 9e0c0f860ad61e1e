import { readFileSync } from "node:fs";
import { stringify } from "yaml";
import type { Host } from "../../host.ts";
import { coreDns } from "../../release.ts";
import { REGISTRY } from "./plan.ts";

/** Has a shell. It is in the registry, and on no node. */
export const UNPULLED_IMAGE = `${REGISTRY}/shop/web:1`;

export const DNS_IMAGE = `${REGISTRY}/coredns:lab`;

// Each image is busybox and a file of its own, so that no two share a layer.
const PUSH = `
  cd "$(mktemp -d)"
  api=http://127.0.0.1:5000/v2
  curl -sf --retry 20 --retry-delay 1 --retry-connrefused $api/
  digest() { echo "sha256:$(sha256sum <$1 | cut -d' ' -f1)"; }
  upload() {
    place=$(curl -sf -X POST -o /dev/null -w '%header{location}' $api/$name/blobs/uploads/)
    curl -sf -X PUT -H 'Content-Type: application/octet-stream' --data-binary @$1 "$place&digest=$(digest $1)"
    printf '{"mediaType":"application/vnd.oci.image.%s","digest":"%s","size":%s}' $2 $(digest $1) $(stat -c %s $1)
  }
  install -D /bin/busybox fs/bin/busybox
  for program in sh sleep cat; do ln -s busybox fs/bin/$program; done
  for image in easzlab/pause:3.10 busybox:lab shop/web:1 coredns:lab; do
    [ $image != coredns:lab ] || { cat >fs/coredns; chmod 755 fs/coredns; }
    name=\${image%:*}
    echo $image >fs/image
    tar -C fs -cf layer .
    printf '{"architecture":"%s","os":"linux","config":%s,"rootfs":{"type":"layers","diff_ids":["%s"]}}' \
      $(dpkg --print-architecture) '{"Env":["PATH=/bin"],"Cmd":["/bin/sleep","2147483647"]}' $(digest layer) >config
    printf '{"schemaVersion":2,"config":%s,"layers":[%s]}' $(upload config config.v1+json) $(upload layer layer.v1.tar) |
      curl -sSf -X PUT -H 'Content-Type: application/vnd.oci.image.manifest.v1+json' --data-binary @- \
        $api/$name/manifests/\${image#*:}
  done`;

/** Serves the sandbox's image and a shell's, which a new node needs, CoreDNS's, and one more. */
export async function startRegistry(host: Host) {
  const storage = { filesystem: { rootdirectory: "/var/lib/docker-registry" } };
  await host.writeFile(
    "/etc/docker/registry/config.yml",
    stringify({ version: 0.1, storage, http: { addr: ":5000" } }),
  );
  await host.run(`systemctl enable --now docker-registry\n${PUSH}`, { input: readFileSync(await coreDns()) });
}
