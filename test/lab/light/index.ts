// Workers that are light enough to run by the hundred: a real sshd and a real worker's files in namespaces of their
// own, and a Node in the real API. systemd and the kubelet are stand-ins, and no pod runs there.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { lines, writeTree } from "../files.ts";
import type { Host } from "../host.ts";
import type { Lab } from "../lab.ts";
import { GATEWAY, inNamespace, ip, withPrefix } from "../network.ts";
import { nextHopOf, SERVICE_NETWORK } from "../pod-network.ts";
import { bash, run } from "../process.ts";
import { system } from "../system.ts";

export interface LightHost {
  name: string;
  address: string;
  hostKey: string;
}

const SUBNETS = "198.18.128.0/17";
const addressOf = (index: number, moves: number) =>
  `198.18.${128 + 2 * moves + Math.floor(index / 250)}.${1 + (index % 250)}`;

// By way of the switch, so that they do not all become neighbours of the real hosts.
const ROUTES = ["198.18.0.0/17", "198.19.0.0/16"].map((subnet) => `route add ${subnet} via ${GATEWAY} dev eth0 onlink`);

const MAKE_LAYER = `
  mkdir -p "$1/usr/bin"; install "$2"/* "$1/usr/bin"; cd "$3"
  cp -a --parents etc/kubernetes etc/default/kubelet var/lib/kubelet/{config.yaml,kubeadm-flags.env} \
    usr/lib/systemd/system/kubelet.service{,.d} "$1"`;

const MAKE_KEYS = `
  cd "$1"; mkdir -p work root upper/etc/ssh upper/var/lib/kubelet/pki
  ssh-keygen -q -t ed25519 -N '' -C '' -f upper/etc/ssh/ssh_host_ed25519_key
  pem=upper/var/lib/kubelet/pki/kubelet-client-current.pem
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/O=system:nodes/CN=system:node:$2" -days 365 \
    -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=clientAuth -CA "$3.crt" -CAkey "$3.key" -keyout key -out $pem
  cat key >>$pem`;

// Its mounts end with its last process, and the lab ends every process in its network namespaces.
const BOOT = `
  hostname "$2"
  mount -t overlay overlay -o "volatile,lowerdir=$3,upperdir=$1/upper,workdir=$1/work" "$1/root"
  cd "$1/root"; mount -t proc proc proc; mount -t tmpfs run run; mount -t tmpfs dev dev; mkdir run/sshd
  cp -a /dev/{null,zero,random,urandom} dev; mkdir -p .old; pivot_root . .old; umount -l /.old
  export PATH=/usr/sbin:/usr/bin; hash -r
  echo 1 >/proc/sys/net/ipv4/ip_forward
  systemctl start kubelet
  exec /usr/sbin/sshd -D`;

export class LightHosts {
  readonly hosts: LightHost[] = [];
  readonly #lab: Lab;
  readonly #folder: string;
  #moves = 0;

  constructor(lab: Lab) {
    this.#lab = lab;
    this.#folder = join(lab.folder, "light");
  }

  /** Boots hosts that are set up like `model`, which has to name its address in /etc/default/kubelet. */
  async start(count: number, model: Host) {
    const lab = this.#lab;
    const layer = join(this.#folder, "layer");
    const all = Array.from({ length: count }, (_, index) => ({ name: `light${index}`, address: addressOf(index, 0) }));
    await run(bash(MAKE_LAYER, layer, join(import.meta.dirname, "stand-ins"), model.root));
    const names = lines(
      "127.0.0.1 localhost",
      [...lab.hosts, ...all].map(({ name, address }) => `${address} ${name}`),
    );
    for (const host of lab.hosts) await host.writeFile("/etc/hosts", names);
    await writeTree(layer, {
      "etc/hosts": names,
      "usr/lib/kubelet.version": await model.run("kubelet --version"),
      "usr/lib/kubelet.properties": await model.run(
        "systemctl show -p Id,UnitFileState,FragmentPath,DropInPaths,EnvironmentFiles kubelet",
      ),
    });
    const layers = `${layer}:${(await system()).root}`;
    this.hosts.push(...(await pLimit(4).map(all, (host) => this.#boot(host, layers))));
    await this.#lendKubeProxy();
    await this.connectMasters();
    void lab.inside([process.execPath, join(import.meta.dirname, "reporter.ts"), this.#folder]);
  }

  /** They have no kube-proxy, so the switch hands their calls to Services to the first host's. */
  async #lendKubeProxy() {
    const { network } = this.#lab;
    await ip(
      network.switch,
      `rule add from ${SUBNETS} table 7`,
      `route add ${SERVICE_NETWORK} via ${nextHopOf(1)} dev br0 onlink table 7`,
    );
    const input = lines(
      "table ip light {",
      "chain out {",
      "type nat hook postrouting priority 100",
      `ip saddr ${SUBNETS} snat to ${GATEWAY}`,
      "}",
      "}",
    );
    await run(inNamespace(network.switch, ["nft", "-f", "-"]), { input });
  }

  /** Leads the API servers' calls to the kubelets' stand-in. A master forgets this when it boots. */
  async connectMasters() {
    const rule = `-d ${SUBNETS} -p tcp --dport 10250 -j DNAT --to-destination ${GATEWAY}`;
    for (const master of this.#lab.masters) await master.run(`iptables -w -t nat -A OUTPUT ${rule}`);
  }

  /** Gives every host a new address. */
  async move() {
    this.#moves++;
    await pLimit(4).map(this.hosts, async (host, index) => {
      host.address = addressOf(index, this.#moves);
      const namespace = this.#lab.network.namespace(host.name);
      await ip(namespace, "address flush dev eth0", `address add ${withPrefix(host.address)} dev eth0`, ...ROUTES);
    });
    // The kernel's table of neighbours is shared by all namespaces, and small.
    await ip(this.#lab.network.switch, "neighbour flush dev br0");
  }

  fileOf({ name }: LightHost, path: string) {
    return readFileSync(join(this.#folder, name, "upper", path), "utf8");
  }

  async #boot({ name, address }: Omit<LightHost, "hostKey">, layers: string): Promise<LightHost> {
    const { network, masters } = this.#lab;
    const disk = join(this.#folder, name);
    await writeTree(join(disk, "upper"), {
      "etc/machine-id": lines(Buffer.from(name.padEnd(16)).toString("hex")),
      "etc/default/kubelet": lines(`KUBELET_EXTRA_ARGS=--node-ip=${address}`),
    });
    await run(bash(MAKE_KEYS, disk, name, join(masters[0].root, "etc/kubernetes/pki/ca")));
    await network.connectQuietly(name, address);
    await ip(network.namespace(name), ...ROUTES);
    const apart = ["unshare", "--mount", "--uts", "--pid", "--fork", ...bash(BOOT, disk, name, layers)];
    await run(bash(`setsid "$@" </dev/null >console.log 2>&1 &`, ...inNamespace(network.namespace(name), apart)), {
      cwd: disk,
    });
    const host = { name, address, hostKey: "" };
    return { ...host, hostKey: this.fileOf(host, "etc/ssh/ssh_host_ed25519_key.pub").trim() };
  }
}
