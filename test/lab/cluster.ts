import { join } from "node:path";
import { dnsAddressOf } from "./addons.ts";
import type { Host } from "./host.ts";
import type { Kind } from "./kinds/kind.ts";
import { run } from "./process.ts";
import { Site } from "./site.ts";
import { waitFor } from "./wait.ts";

export interface ClientOptions {
  /** The host whose own server is asked. By default, the first that works. */
  on?: string | Host;
  input?: string;
}

/** A site that runs Kubernetes. Clients talk to one host's own server over loopback, so they work whatever moved. */
export class Cluster extends Site {
  readonly kind: Kind;

  constructor(name: string, kind: Kind) {
    super(name);
    this.kind = kind;
  }

  /** The running hosts whose disks say that they are masters of this cluster. */
  get masters() {
    return this.#runningWith(this.kind.layout.apiServer);
  }

  get members() {
    return this.#runningWith(this.kind.layout.etcd);
  }

  get nodes() {
    return this.#runningWith(this.kind.layout.kubelet);
  }

  nodeName({ name }: Host) {
    return this.kind.hosts.find((plan) => plan.name === name)?.node ?? name;
  }

  async kubectl(args: string[], { on, input }: ClientOptions = {}): Promise<string> {
    const host = this.#resolve(on ?? (await this.liveMaster()));
    const server = [
      `--server=${this.kind.layout.apiUrl?.(host) ?? "https://127.0.0.1:6443"}`,
      "--tls-server-name=kubernetes",
    ];
    return run(host.inNetwork([...this.#kubectlAsAdminOf(host), ...server, ...args]), { input });
  }

  /** Asks from the operator's place, at the endpoint that a master's kubeconfig names. */
  kubectlThroughEndpoint(args: string[], master: Host) {
    const { endpointIsInternal, endpointUrl, adminKubeconfig } = this.kind.layout;
    if (endpointIsInternal) return run(master.command(["kubectl", `--kubeconfig=${adminKubeconfig}`, ...args]));
    const server = endpointUrl ? [`--server=${endpointUrl(master)}`] : [];
    return run(this.command([...this.#kubectlAsAdminOf(master), ...server, ...args]));
  }

  async etcdctl(args: string[], { on, input }: ClientOptions = {}): Promise<string> {
    const host = this.#resolve(on ?? (await this.liveMember()));
    const files = Object.entries(this.kind.layout.etcdClient).map(([flag, path]) => `--${flag}=${host.root}${path}`);
    const url = this.kind.layout.etcdUrl?.(host) ?? "https://127.0.0.1:2379";
    return run(host.inNetwork(["etcdctl", `--endpoints=${url}`, ...files, ...args]), { input });
  }

  expectApiServerReady(on: Host) {
    return this.kubectl(["get", "--raw=/readyz", "--request-timeout=3s"], { on });
  }

  liveMaster() {
    return firstThatPasses("API server", this.masters, (on) => this.expectApiServerReady(on));
  }

  liveMember() {
    const read = (on: Host) => this.etcdctl(["get", "health", "--command-timeout=2s"], { on });
    return firstThatPasses("etcd member", this.members, read);
  }

  /** Waits until everything that runs has shown life since the given time; a stored "Ready" shows nothing. */
  async waitUntilWorking(since = new Date()) {
    await this.kind.startByHand?.(this);
    for (const master of this.masters) {
      await waitFor(`the API server of ${master.name}`, () => this.expectApiServerReady(master), { pause: 700 });
    }
    const [on] = this.masters;
    const list = async (kind: string) => JSON.parse(await this.kubectl(["get", kind, "-A", "-o=json"], { on })).items;
    const holders = ["kube-scheduler", "kube-controller-manager", ...this.nodes.map((node) => this.nodeName(node))];
    await waitFor("the Leases and the Nodes", async () => {
      const renewed = (await list("leases")).filter(({ spec }) => new Date(spec.renewTime) > since);
      const silent = holders.filter((name) => !renewed.some(({ metadata }) => metadata.name === name));
      if (silent.length > 0) throw new Error(`Not renewed: ${silent}`);
      await this.kubectl(["wait", "--for=condition=Ready", "--timeout=10s", "node", ...holders.slice(2)], { on });
    });
    await waitFor("the endpoint", () =>
      this.kubectlThroughEndpoint(["get", "--raw=/readyz", "--request-timeout=2s"], on),
    );
    const address = await this.kubectl(["get", "service", "kubernetes", "-o=jsonpath={.spec.clusterIP}"], { on });
    for (const node of this.nodes) {
      const dns = await dnsAddressOf(node);
      const lookUp = dns ? `timeout 2 busybox nslookup kubernetes.default.svc.cluster.local ${dns}` : "";
      // One call may miss the one backend that is not up yet.
      await waitFor(`Services on ${node.name}`, () =>
        node.run(`for _ in {1..12}; do timeout 2 bash -c ': </dev/tcp/${address}/443'\n${lookUp}\ndone`),
      );
    }
  }

  #kubectlAsAdminOf(host: Host) {
    const { adminHost, adminKubeconfig } = this.kind.layout;
    const kubeconfig = join(this.#resolve(adminHost ?? host).root, adminKubeconfig);
    return ["kubectl", `--kubeconfig=${kubeconfig}`, `--cache-dir=${join(this.folder, "kubectl")}`];
  }

  #resolve(host: string | Host) {
    return typeof host === "string" ? this.host(host) : host;
  }

  #runningWith(path: string) {
    return this.hosts.filter((host) => host.isOn && !host.isForeign && host.has(path));
  }
}

async function firstThatPasses(what: string, hosts: Host[], check: (host: Host) => Promise<unknown>) {
  const errors: unknown[] = [];
  for (const host of hosts) {
    try {
      await check(host);
      return host;
    } catch (error) {
      errors.push(error);
    }
  }
  throw new Error(`No ${what} works. ${errors.join("\n")}`);
}
