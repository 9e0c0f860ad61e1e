import { isConfiguredIn, observedEndpoint } from "../../analyze/addresses/endpoint.ts";
import { distroOf } from "../../analyze/distro.ts";
import { runningHostService } from "../../analyze/files/managed-files.ts";
import { hostServiceOf } from "../../analyze/host/services.ts";
import { newestCopy } from "../../analyze/ledger.ts";
import { present, unique } from "../../collections.ts";
import { DISTROS } from "../../distros/index.ts";
import { hostOf, isHostAddress, parseAddress } from "../../formats/address.ts";
import { readBackends } from "../../formats/balancer.ts";
import { HOSTS_FILE, readHosts } from "../../formats/hosts-file.ts";
import { inventoryKind } from "../../formats/inventory/index.ts";
import { emptyLedger, type Ledger } from "../../formats/ledger.ts";
import { type Role, ROLES } from "../../formats/roles.ts";
import { etcdServersOf, hasAddress, hasEtcdPod, type Host } from "../../model/host.ts";
import type { Observed } from "../../model/observed.ts";
import type { Listed } from "./ansible-hosts.ts";
import { type Contact, placeOf } from "./contacts.ts";
import { listedOn } from "./listing.ts";
import {
  apiBackends,
  balancedMasters,
  type MemberRecord,
  memberRecords,
  type NodeRecord,
  nodeRecords,
} from "./records.ts";

/** A node that none of the hosts is. */
export interface Missing {
  readonly name: string;
  /** Empty when the installer's file gives only a name. */
  readonly address: string;
  readonly roles: readonly Role[];
  readonly listed?: Listed;
}

function rolesWhere(has: Partial<Record<Role, unknown>>): Role[] {
  return ROLES.filter((role) => has[role]);
}

/** What the hosts that were read so far, and the installer's file, know of the cluster. Pure. */
export class Knowledge {
  readonly ledger: Ledger;
  readonly #observed: Observed;
  readonly #hosts: readonly Host[];
  readonly #contacts: readonly Contact[];
  readonly #listing: readonly Listed[];
  readonly #members: readonly MemberRecord[];
  readonly #nodes: readonly NodeRecord[];
  /** etcd runs in static pods, so every master is a member, and every member a master. */
  readonly #stacked: boolean;

  constructor(observed: Observed, contacts: readonly Contact[] = []) {
    this.#observed = observed;
    this.#hosts = Object.values(observed.hosts);
    this.#contacts = contacts;
    this.#listing = present(contacts.map(({ listed }) => listed));
    const masters = this.#hosts.filter(({ components }) => components["kube-apiserver"] ?? components.etcd);
    this.ledger =
      newestCopy(this.#hosts, masters) ?? emptyLedger(masters.find(({ cluster }) => cluster)?.cluster ?? "");
    this.#members = memberRecords(observed);
    this.#nodes = nodeRecords(observed, this.ledger);
    this.#stacked = this.#hosts.some(hasEtcdPod);
  }

  get endpoint(): string | undefined {
    return observedEndpoint(this.#observed, this.ledger);
  }

  /** One that is stopped counts on the host that clients dial: there, it may be the very fault. */
  isBalancer(host: Host): boolean {
    return Object.entries(host.files).some(([path, { content }]) => {
      const service = hostServiceOf(path, host);
      const isShared = service?.kind === "balancer" && !service.local;
      if (!isShared || readBackends(content).length === 0) return false;
      const isDialled = hasAddress(host, this.endpointAddress) && !this.endpointIsMaster;
      return isDialled || runningHostService(host, host.layout, path);
    });
  }

  #isBlank(host: Host): boolean {
    return Object.keys(host.components).length === 0 && !this.isBalancer(host);
  }

  /** The addresses that a host's own settings, or its Node, give it. It may have left them since. */
  configuredAddresses(host: Host): string[] {
    const { "kube-apiserver": apiServer, etcd, kubelet } = host.components;
    const texts = [
      apiServer?.flags["advertise-address"],
      hostOf(etcd?.flags["initial-advertise-peer-urls"] ?? ""),
      kubelet?.flags["node-ip"]?.split(",")[0],
      this.#observed.api?.nodes.find(({ name }) => name === host.nodeName)?.addresses[0],
      // A Node may be named after its address.
      /(?:^|-)(\d+(?:[.-]\d+){3})$/.exec(host.nodeName ?? "")?.[1]?.replaceAll("-", "."),
    ];
    return present(texts.map((text) => parseAddress(text ?? "")));
  }

  /** The file's entry for a host. Addresses may have changed hands since it was written, so where we logged in comes last. */
  listedAs(host: Host): Listed | undefined {
    const byEvidence = (one: Host): Listed | undefined =>
      this.#listing.find(({ name }) => name === (one.nodeName ?? one.hostname)) ??
      this.#listing.find(({ address = "" }) => this.configuredAddresses(one).includes(address));
    const placed =
      this.#contacts.find((contact) => placeOf(contact) === host.name)?.listed ??
      this.#listing.find(({ address }) => hasAddress(host, address));
    return byEvidence(host) ?? (this.#hosts.some((other) => byEvidence(other) === placed) ? undefined : placed);
  }

  /** A host's Node, or the one that a blank host used to be. */
  #nodeOf(host: Host): NodeRecord | undefined {
    if (!this.#isBlank(host)) return this.#nodes.find(({ name }) => name === host.nodeName);
    const free = this.#nodes.filter(({ name }) => !this.#hosts.some(({ nodeName }) => nodeName === name));
    const listed = this.listedAs(host);
    if (listed?.roles.length === 0) return undefined;
    return (
      free.find(({ name }) => name === (listed?.name ?? host.hostname)) ??
      free.find(({ address }) => hasAddress(host, address) || address === listed?.address)
    );
  }

  /** Members whose data is on none of the hosts. */
  get #unplaced(): MemberRecord[] {
    return this.#members.filter(
      ({ id, name }) => name !== "" && !this.#hosts.some(({ etcdData }) => etcdData?.memberId === id),
    );
  }

  /** A host's member by its data or, if that is gone, by name or address. */
  #evidentMember(host: Host): MemberRecord | undefined {
    const own = this.#members.find(({ id }) => id === host.etcdData?.memberId);
    const [node, listed] = [this.#nodeOf(host), this.listedAs(host)];
    const named = this.#unplaced.find(({ name }) =>
      [host.nodeName ?? host.hostname, node?.name, listed?.name].includes(name),
    );
    if (own ?? named) return own ?? named;
    if (!(this.#isBlank(host) || host.components.etcd)) return undefined;
    const unnamed = this.#unplaced.filter(
      ({ name }) => !this.#hosts.some((one) => name === (one.nodeName ?? one.hostname)),
    );
    const known = node?.address ?? this.configuredAddresses(host)[0];
    return unnamed.find(({ address }) =>
      known ? address === known : hasAddress(host, address) || address === listed?.address,
    );
  }

  /** A blank host of which nothing tells what it was. The installer's own host only looks like one. */
  #isUnexplained(host: Host): boolean {
    return (
      this.#isBlank(host) &&
      !(this.#nodeOf(host) ?? this.listedAs(host) ?? this.#evidentMember(host)) &&
      !Object.values(host.files).some(({ content }) => inventoryKind(content))
    );
  }

  /** One unexplained host is taken for the one member that is left over, unless that has a Node of its own. */
  #memberOf(host: Host): MemberRecord | undefined {
    if (!this.#isUnexplained(host)) return this.#evidentMember(host);
    const taken = this.#hosts.map((one) => this.#evidentMember(one));
    const [member, ...more] = this.#unplaced.filter((one) => !taken.includes(one));
    const alone = more.length === 0 && this.#hosts.filter((one) => this.#isUnexplained(one)).length === 1;
    const hasNode =
      this.#observed.api && this.#nodes.some((node) => node.name === member?.name || node.address === member?.address);
    return alone && !hasNode ? member : undefined;
  }

  /** Whether a member was a master too, for when no Node tells. */
  #wasMaster(member: MemberRecord): boolean {
    if (this.#stacked) return true;
    const recorded = this.ledger.nodes[member.name];
    if (recorded) return recorded.roles.includes("control-plane");
    const balanced = balancedMasters(this.#hosts);
    if (balanced.length > 0) return balanced.includes(member.address);
    return this.#hosts.every(({ components }) => !components.etcd || components["kube-apiserver"]);
  }

  /** Whether a master without a Node takes workloads: as the installer's file says, or else as the installer leaves one. */
  #wouldWork(host: Host): boolean {
    const [own] = this.configuredAddresses(host);
    const listed = this.listedAs(host) ?? this.#hosts.flatMap(listedOn).find(({ address }) => own && address === own);
    if (listed) return listed.roles.includes("worker");
    const { masterTaints, cordons } = distroOf(this.#hosts, DISTROS).marks(
      this.#observed.api?.version ?? host.kubeletVersion ?? "",
    );
    return masterTaints.length === 0 && !cordons;
  }

  /** A host's name and roles. A blank one gets those that the installer's file gives it, or else those that it had. */
  identify(host: Host): { name: string; roles: readonly Role[] } {
    const [node, member, listed] = [this.#nodeOf(host), this.#memberOf(host), this.listedAs(host)];
    const blank = this.#isBlank(host);
    const name =
      host.nodeName ?? listed?.name ?? node?.name ?? (this.#stacked ? member?.name : undefined) ?? host.hostname;
    if (blank && listed) return { name, roles: listed.roles };
    const byMember = member && (blank ? (node?.master ?? this.#wasMaster(member)) : this.#stacked);
    const master = Boolean(host.components["kube-apiserver"]) || Boolean(byMember) || (blank && node?.master);
    const works = node ? node.worker && (node.master || !master) : master && this.#wouldWork(host);
    return {
      name,
      roles: rolesWhere({
        etcd: member ?? (this.#stacked ? master : host.components.etcd && this.#members.length === 0),
        "control-plane": master,
        worker: master || blank ? works : host.components.kubelet,
      }),
    };
  }

  /** A first master whose data was emptied founds a cluster of one, whose etcd and API know of no other master. */
  get #mayHaveStartedOver(): boolean {
    return this.#members.length === 1;
  }

  /** Where other masters may be that etcd does not list. A balancer may also list hosts that have yet to join. */
  get possibleMasters(): string[] {
    const backends = this.#mayHaveStartedOver ? apiBackends(this.#hosts) : [];
    return backends.filter((address) => !this.#hosts.some((host) => hasAddress(host, address)));
  }

  /** What the cluster itself names. One node may come up more than once. */
  #recorded(): Missing[] {
    const taken = this.#hosts.map((host) => this.#memberOf(host));
    const members = this.#unplaced.filter((member) => !taken.includes(member));
    const found = this.#hosts.map((host) => this.#nodeOf(host));
    const nodes = (this.#observed.api ? this.#nodes : []).filter((node) => !found.includes(node));
    const recorded = Object.entries(this.ledger.nodes).filter(
      ([, { roles }]) => !this.#observed.api || (this.#mayHaveStartedOver && roles.includes("etcd")),
    );
    const dialled = this.#hosts.flatMap(etcdServersOf);
    return [
      ...nodes.map(({ name, address, master, worker }) => {
        const etcd = members.some((member) => member.address === address || member.name === name);
        return { name, address, roles: rolesWhere({ etcd, "control-plane": master, worker }) };
      }),
      ...recorded.map(([name, { address, roles }]) => ({ name, address, roles })),
      ...members.map((member) => {
        const roles = rolesWhere({ etcd: true, "control-plane": this.#wasMaster(member) });
        return { name: member.name, address: member.address, roles };
      }),
      ...unique(this.#members.length > 0 ? [] : dialled.map(hostOf))
        .filter(
          (address) =>
            !this.#hosts.some((host) => host.components.etcd && this.configuredAddresses(host).includes(address)),
        )
        .map((address) => ({ name: `etcd-${address}`, address, roles: rolesWhere({ etcd: true }) })),
    ].filter(({ address }) => isHostAddress(address));
  }

  /** Nodes that the installer's file or the cluster names, and that none of the hosts is. */
  missing(): Missing[] {
    const known = this.#hosts.map((host) => this.identify(host).name);
    const placed = this.#hosts.map((host) => this.listedAs(host));
    const recorded = this.#recorded();
    const listed = this.#listing
      .filter((one) => !placed.includes(one))
      .map((one): Missing => {
        const record =
          recorded.find(({ name }) => name === one.name) ?? recorded.find(({ address }) => address === one.address);
        const name = one.name ?? record?.name ?? one.address ?? one.host;
        return { name, address: one.address ?? record?.address ?? "", roles: one.roles, listed: one };
      });
    const isSame = (left: Missing, right: Missing): boolean =>
      left.name === right.name || (left.address !== "" && left.address === right.address);
    return [...listed, ...recorded]
      .filter((one, index, all) => all.findIndex((other) => isSame(one, other)) === index)
      .filter(({ name }) => !known.includes(name));
  }

  /** The address behind the endpoint, also when that is a name in /etc/hosts. */
  get endpointAddress(): string | undefined {
    const dialled = hostOf(this.endpoint ?? "");
    const masters = this.#hosts.filter(({ components }) => components["kube-apiserver"]);
    const entries = masters.flatMap(({ files }) => readHosts(files[HOSTS_FILE]?.content ?? ""));
    return [dialled, entries.find(({ names }) => names.includes(dialled))?.address ?? ""].find(isHostAddress);
  }

  /** Whether clients dial a master itself, whatever balancers there are beside it. */
  get endpointIsMaster(): boolean {
    const own = this.#hosts.flatMap((host) => this.configuredAddresses(host));
    const masters = [...own, ...balancedMasters(this.#hosts), ...this.#members.map(({ address }) => address)];
    return masters.includes(this.endpointAddress ?? "?");
  }

  /** Whether the endpoint's address floats between hosts, as opposed to being one machine's. */
  get endpointFloats(): boolean {
    return isConfiguredIn(this.#observed, this.endpointAddress ?? "", "vip");
  }
}
