import { present, unique } from "../../collections.ts";
import { hostServiceOf } from "../../distros/host-services.ts";
import { distroNamed } from "../../distros/index.ts";
import { hostOf, isHostAddress } from "../../formats/address.ts";
import { readBackends } from "../../formats/balancer.ts";
import type { Member } from "../../formats/etcd-data.ts";
import { HOSTS_FILE, readHosts } from "../../formats/hosts-file.ts";
import { emptyLedger, type Ledger } from "../../formats/ledger.ts";
import { runningHostService } from "../../plan/files/places.ts";
import { observedEndpoint } from "../../plan/situation/endpoint.ts";
import { type Role, ROLES } from "../../spec/spec.ts";
import type { Facts, HostFacts } from "../../survey/facts.ts";

/** What the hosts that were read so far know of the cluster. Pure. */
export class Knowledge {
  readonly #facts: Facts;
  readonly #hosts: readonly HostFacts[];
  readonly #members: readonly Member[];
  readonly #ledger: Ledger;

  constructor(facts: Facts) {
    this.#facts = facts;
    this.#hosts = Object.values(facts.hosts);
    const views = Object.values(facts.members).filter(({ members }) => members);
    // A first master that started over knows only itself.
    const [best] = views.toSorted(
      (a, b) => Number(b.members?.length !== 1) - Number(a.members?.length !== 1) || b.index - a.index,
    );
    this.#members = best?.members ?? [];
    const ledgers = present(this.#hosts.map(({ ledger }) => ledger));
    this.#ledger = ledgers.toSorted((a, b) => b.serial - a.serial)[0] ?? emptyLedger("");
  }

  get endpoint(): string | undefined {
    return observedEndpoint(this.#facts, this.#ledger);
  }

  #isBlank(host: HostFacts): boolean {
    return Object.keys(host.components).length === 0;
  }

  /** Members whose data is on none of the hosts. */
  get #unplaced(): Member[] {
    return this.#members.filter(
      ({ id, name }) =>
        name !== "" && !this.#hosts.some((host) => host.etcdData?.memberId === id || host.nodeName === name),
    );
  }

  #isAt(host: HostFacts, address: string | undefined): boolean {
    return host.interfaces.some((own) => own.address === address);
  }

  isBalancer(host: HostFacts): boolean {
    return Object.entries(host.files).some(
      ([path, { content }]) =>
        hostServiceOf(path)?.kind === "balancer" &&
        runningHostService(host, distroNamed(host.distro), path) &&
        readBackends(content).length > 0,
    );
  }

  /** The member that a blank host used to be: by name, by address, or as the only one left over. */
  #formerMember(host: HostFacts): Member | undefined {
    const candidates = this.#hosts.filter(
      (one) => this.#isBlank(one) && !this.isBalancer(one) && !this.#formerNode(one, false),
    );
    const named = this.#unplaced.find(({ name }) => name === host.hostname);
    const unnamed = this.#unplaced.filter(({ name }) => !this.#hosts.some(({ hostname }) => hostname === name));
    if (named || !candidates.includes(host)) return named;
    const placed = unnamed.find(({ peerUrls }) => peerUrls.some((url) => this.#isAt(host, hostOf(url))));
    return (
      placed ??
      (candidates.length === 1 &&
      unnamed.length === 1 &&
      !this.#facts.api?.nodes.some(({ name }) => name === unnamed[0]?.name)
        ? unnamed[0]
        : undefined)
    );
  }

  /** The Node that a blank host used to be. */
  #formerNode(host: HostFacts, master: boolean): string | undefined {
    const recorded = Object.entries(this.#ledger.nodes).filter(
      ([, { roles }]) => roles.includes("worker") || roles.includes("control-plane"),
    );
    const nodes =
      this.#facts.api?.nodes ??
      recorded.map(([name, node]) => ({
        name,
        addresses: [node.address],
        master: node.roles.includes("control-plane"),
      }));
    const free = nodes.filter(({ name }) => !this.#hosts.some(({ nodeName }) => nodeName === name));
    const node =
      free.find(({ name }) => name === host.hostname) ?? free.find(({ addresses }) => this.#isAt(host, addresses[0]));
    return node?.master === master ? node.name : undefined;
  }

  /** A host's name and roles. A blank one gets those that it had. */
  identify(host: HostFacts): { name: string; roles: Role[] } {
    const blank = this.#isBlank(host) && !this.isBalancer(host);
    const stacked = this.#hosts.some(({ components }) => components.etcd?.image);
    const member = blank ? this.#formerMember(host) : undefined;
    const [master, worker] = blank ? [this.#formerNode(host, true), this.#formerNode(host, false)] : [];
    const name = host.nodeName ?? master ?? worker ?? (stacked ? member?.name : undefined) ?? host.hostname;
    const isMember = this.#members.some((one) => one.id === host.etcdData?.memberId || one.name === name);
    const isMaster = Boolean(host.components["kube-apiserver"] ?? master ?? (stacked && (member ?? isMember)));
    const object = this.#facts.api?.nodes.find((node) => node.name === name);
    const untainted = object
      ? !object.taints.some((taint) => taint.startsWith("node-role.kubernetes.io/"))
      : this.#ledger.nodes[name]?.roles.includes("worker");
    const has: Record<Role, unknown> = {
      etcd: member ?? (isMember || (stacked && isMaster)),
      "control-plane": isMaster,
      worker: isMaster ? untainted : (host.components.kubelet ?? worker),
    };
    return { name, roles: ROLES.filter((role) => has[role]) };
  }

  /** Nodes that the cluster names, and that none of the hosts is. */
  missing(): { name: string; address: string; roles: Role[] }[] {
    const known = this.#hosts.map((host) => this.identify(host).name);
    const stacked = this.#hosts.some(({ components }) => components.etcd?.image);
    const unplaced = this.#unplaced.filter(
      (member) => !this.#hosts.some((host) => this.#isBlank(host) && this.#formerMember(host) === member),
    );
    const members = unplaced.map(({ name, peerUrls }) => ({
      name,
      address: hostOf(peerUrls[0] ?? ""),
      roles: ROLES.slice(0, stacked ? 2 : 1),
    }));
    const nodes = (this.#facts.api?.nodes ?? []).map(({ name, addresses: [address = ""], master }) => {
      const hasMember = members.some((member) => member.address === address || member.name === name);
      return {
        name,
        address,
        roles: ROLES.filter((role) => (role === "etcd" ? hasMember : (role === "worker") !== master)),
      };
    });
    const recorded = Object.entries(this.#facts.api ? {} : this.#ledger.nodes).map(([name, { address, roles }]) => ({
      name,
      address,
      roles: [...roles],
    }));
    const dialled =
      this.#members.length > 0
        ? []
        : this.#hosts.flatMap(
            ({ components }) => components["kube-apiserver"]?.flags["etcd-servers"]?.split(",") ?? [],
          );
    const external = unique(dialled.map(hostOf)).map((address) => ({
      name: `etcd-${address}`,
      address,
      roles: ROLES.slice(0, 1),
    }));
    return [...nodes, ...recorded, ...members, ...external]
      .filter(
        (one, index, all) =>
          all.findIndex(({ name, address }) => name === one.name || address === one.address) === index,
      )
      .filter(({ name, address }) => !known.includes(name) && isHostAddress(address));
  }

  /** The address behind the endpoint, also when that is a name in /etc/hosts. */
  get endpointAddress(): string | undefined {
    const dialled = hostOf(this.endpoint ?? "");
    const masters = this.#hosts.filter(({ components }) => components["kube-apiserver"]);
    const entries = masters.flatMap(({ files }) => readHosts(files[HOSTS_FILE]?.content ?? ""));
    return [dialled, entries.find(({ names }) => names.includes(dialled))?.address ?? ""].find(isHostAddress);
  }

  /** Whether the endpoint's address floats between hosts, as opposed to being one machine's. */
  get endpointFloats(): boolean {
    const address = this.endpointAddress ?? "?";
    return this.#hosts.some(({ files }) =>
      Object.entries(files).some(
        ([path, { content }]) =>
          (hostServiceOf(path)?.kind === "vip" || path.includes("kube-vip")) && content.includes(address),
      ),
    );
  }
}
