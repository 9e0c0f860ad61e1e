import type { Host } from "../../host.ts";

const IMPORT = `
  cd "$(mktemp -d)"
  libraries=$(ldd $programs | grep -o '/lib[^ ]*' | sort -u)
  tar -ch --hard-dereference -f layer.tar $programs $libraries /etc/{passwd,group}
  sed "s/LAYER/$(sha256sum layer.tar | cut -d' ' -f1)/" >config.json
  echo "$manifest" >manifest.json
  tar -c manifest.json config.json layer.tar | ctr -n k8s.io images import -
  rm -r "$PWD"`;

/** Makes an image from some of a host's own programs, and gives it to that host's containerd. */
export async function importImage(host: Host, tag: string, programs: string[], entrypoint: string[]) {
  const manifest = JSON.stringify([{ Config: "config.json", Layers: ["layer.tar"], RepoTags: [tag] }]);
  const input = JSON.stringify({
    architecture: process.arch === "x64" ? "amd64" : process.arch,
    os: "linux",
    config: { Env: ["PATH=/usr/sbin:/usr/bin:/bin"], Entrypoint: entrypoint },
    rootfs: { type: "layers", diff_ids: ["sha256:LAYER"] },
  });
  await host.run(`programs='${programs.join(" ")}' manifest='${manifest}'${IMPORT}`, { input });
}
