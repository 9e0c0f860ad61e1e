import { dirname, join } from "node:path";
import { cached, source } from "./cache.ts";
import { debianRoot, looseEtcd } from "./debian.ts";
import { etcdFolder } from "./etcd-versions.ts";
import { lines, writeTree } from "./files.ts";
import { bash, run } from "./process.ts";
import { IMAGE_REPOSITORY, SHELL_IMAGE } from "./system.ts";

/** What differs from the programs on PATH. */
export interface Versions {
  kubernetes?: string;
  debianEtcd?: boolean;
  etcd?: string;
}

export interface Release {
  version: string;
  etcdTag: string;
  dnsImage: string;
  /** What the kubelet, kubeadm and kubectl packages install, and etcdctl. */
  layer: string;
  /** An archive of all images. */
  images: string;
}

// The layout of upstream's Debian packages.
const PACKAGE_FILES = {
  "etc/default/kubelet": lines("KUBELET_EXTRA_ARGS="),
  "etc/kubernetes/manifests/.kubelet-keep": "",
  "usr/lib/systemd/system/kubelet.service": lines(
    ["[Unit]", "Description=kubelet: The Kubernetes Node Agent", "After=containerd.service"],
    ["[Service]", "ExecStart=/usr/bin/kubelet", "Restart=always", "StartLimitInterval=0", "RestartSec=10"],
    ["[Install]", "WantedBy=multi-user.target"],
  ),
  "usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf": lines(
    "[Service]",
    `Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf"`,
    `Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"`,
    "EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env",
    "EnvironmentFile=-/etc/default/kubelet",
    "ExecStart=",
    "ExecStart=/usr/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS",
  ),
};

const INSTALL_PACKAGES = `
  kubernetes=$1 etcd=$2
  install -D -t root/usr/bin "$kubernetes"/{kubeadm,kubelet,kubectl}
  install -D -t root/usr/local/bin "$etcd/etcdctl"
  wants=root/etc/systemd/system/multi-user.target.wants
  mkdir -p $wants
  ln -s /usr/lib/systemd/system/{kubelet,containerd}.service $wants`;

// One layer serves as every image, so hosts share its pages. kube-proxy needs iptables in it.
const PACK_LAYERS = `
  kubernetes=$1 etcd=$2 debian=$3 coredns=$4
  install -D -t fs/usr/local/bin "$kubernetes"/kube-{apiserver,controller-manager,scheduler,proxy} "$etcd"/etcd*
  install -D -t fs/bin "$debian"/bin/busybox "$debian"/usr/sbin/{xtables-nft-multi,conntrack}
  mkdir -p fs/{etc,tmp}
  for name in sh sleep cat ls echo wget httpd; do ln -s busybox fs/bin/$name; done
  for name in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi fs/bin/$name; done
  chroot "$debian" bash -c 'tar -chP /usr/lib/*/xtables /lib/*/lib{pthread.so.0,dl.so.2,resolv.so.2,m.so.6} \
    $(ldd /usr/sbin/{xtables-nft-multi,conntrack} | grep -o "/lib[^ ]*" | sort -u)' | tar -x -C fs
  tar -C fs -cf layer.tar .
  tar -C "$(dirname "$coredns")" -cf dns.tar coredns
  sha256sum layer.tar dns.tar | cut -d' ' -f1`;

const folderOnPath = async (program: string) => dirname(await run(bash(`command -v ${program}`)));

const CREATE = ["micromamba", "create", "--quiet", "--yes", "--override-channels", "-c", "conda-forge"];

async function condaKubernetes(version: string) {
  const folder = await cached(`kubernetes-${version}`, [], (folder) =>
    run([...CREATE, "--prefix", join(folder, "env"), `kubernetes-server=${version}`, `kubernetes-client=${version}`]),
  );
  return join(folder, "env/bin");
}

/** The program, as conda-forge builds it. */
export async function coreDns() {
  const folder = await cached("coredns", [], (folder) =>
    run([...CREATE, "--prefix", join(folder, "env"), "coredns=1.8.4"]),
  );
  return join(folder, "env/bin/coredns");
}

async function packImages(cwd: string, programs: string[], tags: string[], dnsImage: string) {
  const digests = (await run(bash(PACK_LAYERS, ...programs, await debianRoot(), await coreDns()), { cwd })).split("\n");
  const image = (config: object, layers: number) =>
    JSON.stringify({
      architecture: process.arch === "x64" ? "amd64" : process.arch,
      os: "linux",
      config: { Env: ["PATH=/usr/local/bin:/bin"], ...config },
      rootfs: { type: "layers", diff_ids: digests.slice(0, layers).map((digest) => `sha256:${digest}`) },
    });
  await writeTree(cwd, {
    "manifest.json": JSON.stringify([
      { Config: "config.json", Layers: ["layer.tar"], RepoTags: tags },
      { Config: "dns.json", Layers: ["layer.tar", "dns.tar"], RepoTags: [dnsImage] },
    ]),
    "config.json": image({ Cmd: ["/bin/sleep", "2147483647"] }, 1),
    "dns.json": image({ Entrypoint: ["/coredns"] }, 2),
  });
  await run(bash("tar --remove-files -cf images.tar *.json layer.tar dns.tar; rm -r fs"), { cwd });
}

/** The packages and images of one version of Kubernetes. */
export async function release(versions: Versions = {}): Promise<Release> {
  const kubernetes = await (versions.kubernetes ? condaKubernetes(versions.kubernetes) : folderOnPath("kubeadm"));
  const etcdctl = versions.debianEtcd ? join(await looseEtcd(), "usr/local/bin") : await folderOnPath("etcdutl");
  const etcd = versions.etcd ? etcdFolder(versions.etcd) : etcdctl;
  const kubeadm = join(kubernetes, "kubeadm");
  const [version] = (await run([kubeadm, "version", "-o", "short"])).match(/v\d+\.\d+\.\d+/)!;
  const etcdTag = `${(await run([join(etcd, "etcd"), "--version"])).match(/\d+\.\d+\.\d+/)}-0`;
  const wanted = await run([kubeadm, "config", "images", "list", `--kubernetes-version=${version}`]);
  // It has the tag that kubeadm asks for, whatever its version.
  const dnsImage = `${IMAGE_REPOSITORY}/${wanted.match(/coredns:\S+/)}`;

  const folder = await cached(
    `release-${version}`,
    [etcdTag, await debianRoot(), source("release.ts")],
    async (cwd) => {
      await writeTree(join(cwd, "root"), PACKAGE_FILES);
      await run(bash(INSTALL_PACKAGES, kubernetes, etcdctl), { cwd });
      const names = [...wanted.match(/(kube-[\w-]+|pause):\S+/g)!, `etcd:${etcdTag}`];
      await packImages(
        cwd,
        [kubernetes, etcd],
        [SHELL_IMAGE, ...names.map((name) => `${IMAGE_REPOSITORY}/${name}`)],
        dnsImage,
      );
    },
  );
  return { version, etcdTag, dnsImage, layer: join(folder, "root"), images: join(folder, "images.tar") };
}
