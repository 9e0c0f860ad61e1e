import { readdirSync } from "node:fs";
import { join } from "node:path";
import { cached, source } from "../../cache.ts";
import { lines, writeTree } from "../../files.ts";
import { CHECKOUT } from "../../paths.ts";
import { bash, run } from "../../process.ts";
import { release } from "../../release.ts";
import { IMAGE_REPOSITORY } from "../../system.ts";

const HOME = "usr/local/lib/rke2-stand-in";
const STAND_IN = join(import.meta.dirname, "stand-in");

// Stopping it leaves the pods running, and starting it does not return until the server has joined.
const unit = (role: string) =>
  lines(
    ["[Unit]", `Description=Stand-in for RKE2 (${role})`],
    ["[Service]", "Type=notify", "NotifyAccess=all", "KillMode=process", "TimeoutStartSec=0"],
    ["EnvironmentFile=-/etc/default/%N", "EnvironmentFile=-/etc/sysconfig/%N"],
    ["EnvironmentFile=-/usr/local/lib/systemd/system/%N.env", "Restart=always", "RestartSec=5s"],
    [`ExecStart=/usr/local/bin/rke2 ${role}`, "[Install]", "WantedBy=multi-user.target"],
  );

// A character device 0:0 hides what lies in the layers below: an RKE2 host has no Kubernetes packages.
const INSTALL = `
  sources=$1 node=$2 yaml=$3 kubelet=$4
  install -D -t usr/local/bin "$sources"/{rke2,rke2-killall.sh}
  install -D -t ${HOME}/bin "$node" "$kubelet" $(command -v etcdctl etcdutl)
  mkdir -p ${HOME}/{lib,node_modules}
  ldd "$node" | grep -o "$(dirname "$node")/[^ ]*" | xargs -r cp -Lt ${HOME}/lib
  cp "$sources"/*.ts ${HOME}
  cp -rL "$yaml" ${HOME}/node_modules
  for path in etc/{kubernetes,default/kubelet,systemd/system/multi-user.target.wants/kubelet.service} \
    usr/bin/kube{adm,ctl,let} usr/local/bin/etcdctl usr/lib/systemd/system/kubelet.service{,.d}; do
    mkdir -p "$(dirname $path)"
    mknod $path c 0 0
  done`;

/** The stand-in, installed but not configured, as RKE2's tarball leaves a host. */
export async function standInLayer() {
  const { version, etcdTag, layer } = await release();
  const programs = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];
  const tags = [["etcd", etcdTag], ...programs.map((name) => [name, version])];
  const images = Object.fromEntries(tags.map(([name, tag]) => [name, `${IMAGE_REPOSITORY}/${name}:${tag}`]));
  const sources = ["layer.ts", ...readdirSync(STAND_IN).map((file) => `stand-in/${file}`)];
  const inputs = [layer, process.version, sources.map((file) => source(`kinds/rke2/${file}`))];
  const folder = await cached("rke2-stand-in", inputs, async (folder) => {
    const cwd = join(folder, "root");
    await writeTree(cwd, {
      "usr/local/lib/systemd/system/rke2-server.service": unit("server"),
      "usr/local/lib/systemd/system/rke2-agent.service": unit("agent"),
      "usr/local/lib/systemd/system/rke2-server.env": "HOME=/root\n",
      "usr/local/lib/systemd/system/rke2-agent.env": "HOME=/root\n",
      [`${HOME}/package.json`]: JSON.stringify({ type: "module" }),
      [`${HOME}/images.json`]: JSON.stringify(images),
      [`${HOME}/version`]: version,
    });
    const yaml = join(CHECKOUT, "node_modules/yaml");
    await run(bash(INSTALL, STAND_IN, process.execPath, yaml, join(layer, "usr/bin/kubelet")), { cwd });
  });
  return join(folder, "root");
}
