import type { Host } from "../../host.ts";

const PACK = `
  cd "$(mktemp -d)"
  libraries=$(ldd $programs | grep -o '/lib[^ ]*' | sort -u)
  tar -ch --hard-dereference -f layer.tar $programs $libraries /etc/{passwd,group}
  sed "s/LAYER/$(sha256sum layer.tar | cut -d' ' -f1)/" >config.json
  echo "$manifest" >manifest.json
  tar -cf image.tar manifest.json config.json layer.tar`;

const NOW = `
  ctr -n k8s.io images import image.tar
  rm -r "$PWD"`;

const LATER = `
  systemd-run sh -c "until ctr -n k8s.io images import $PWD/image.tar; do sleep 1; done"`;

/** Makes an image from some of a host's own programs, and gives it to that host's containerd; `later`, once it has one. */
export async function importImage(host: Host, tag: string, programs: string[], entrypoint: string[], later = false) {
  const manifest = JSON.stringify([{ Config: "config.json", Layers: ["layer.tar"], RepoTags: [tag] }]);
  const input = JSON.stringify({
    architecture: process.arch === "x64" ? "amd64" : process.arch,
    os: "linux",
    config: { Env: ["PATH=/usr/sbin:/usr/bin:/bin"], Entrypoint: entrypoint },
    rootfs: { type: "layers", diff_ids: ["sha256:LAYER"] },
  });
  await host.run(`programs='${programs.join(" ")}' manifest='${manifest}'${PACK}${later ? LATER : NOW}`, { input });
}
