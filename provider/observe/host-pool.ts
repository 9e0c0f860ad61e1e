import { apiEndpoint, etcdListener, etcdMetricsListener } from "../analyze/host/endpoints.ts";
import { interpretHost } from "../analyze/host/interpret.ts";
import { asMereWorker } from "../analyze/workers.ts";
import { Deadlines, secondsOfCall } from "../clients/deadlines.ts";
import type { EtcdClient } from "../clients/etcd.ts";
import { httpsCall } from "../clients/https.ts";
import { KubeClient } from "../clients/kubernetes.ts";
import { SharedClients } from "../clients/shared-clients.ts";
import { LoginError } from "../clients/ssh-dialling.ts";
import type { Target } from "../clients/ssh-options.ts";
import { Connection, type Route } from "../clients/ssh.ts";
import { unique } from "../collections.ts";
import type { Script } from "../formats/shell.ts";
import type { Port } from "../model/connection.ts";
import type { Host } from "../model/host.ts";
import type { KnownDistros, Layout } from "../model/layout.ts";
import type { NoAccess, Observed } from "../model/observed.ts";
import type { Wanted } from "../model/probe.ts";
import { messageOf, RepairError } from "../problem.ts";
import type { Declaration } from "../spec/parse.ts";
import { type Credentials, isControlPlaneOrEtcd, type NodeSpec, type Spec } from "../spec/spec.ts";
import { ClientCertificates } from "./credentials.ts";
import { observeHost } from "./host.ts";
import { explainLogin } from "./login-problem.ts";

/** A distribution as far as reading goes. */
export interface ObservedDistro extends Layout {
  /** Reads what only its installer needs. */
  readonly observe?: (pool: HostPool, observed: Observed) => Promise<Partial<Observed>>;
}

/** What it takes to reach a cluster's hosts, and to read them. */
export interface Access extends Pick<Declaration, "spec" | "credentials"> {
  /** The folder of Pulumi.yaml, where relative paths start. */
  readonly project: string;
}

/** In milliseconds. A person may have taken longer over a host's key. */
const FRESH = 15_000;

/** The open connections to a cluster's hosts, and what was last read from each. */
export class HostPool {
  readonly spec: Spec;
  readonly credentials: Credentials;
  readonly project: string;
  readonly distros: KnownDistros<ObservedDistro>;
  readonly hosts: Record<string, Host> = {};
  readonly certificates: ClientCertificates;
  readonly clients = new SharedClients();
  readonly noAccess: Record<string, NoAccess> = {};
  /** Workers whose claims to run etcd or a control plane are left out. */
  readonly unverified = new Set<string>();
  /** The hosts that were reached at a former address, and whether another machine answers at the declared one. */
  readonly formerAddressesUsed: Record<string, { address: string; contested: boolean }> = {};
  /** Whether a member takes calls without a quorum while others serve. Some of an API server's calls to etcd then hang. */
  hasCutOffMember = false;
  /** Runs before a connection gives way to a new one, for whatever lives in its sessions. */
  beforeReplacing?: (next: Connection) => Promise<void>;
  // Slow to load, which it does while the logins are under way.
  readonly #etcdModule = import("../clients/etcd.ts");
  readonly #connections = new Map<string, Connection>();
  readonly #deadlines = new Map<string, Deadlines>();

  constructor({ spec, credentials, project }: Access, distros: KnownDistros<ObservedDistro>) {
    this.distros = distros;
    this.spec = spec;
    this.credentials = credentials;
    this.project = project;
    this.certificates = new ClientCertificates(this.hosts, credentials.caKeys);
  }

  #target(node: NodeSpec, address = node.address): Target {
    const login = { ...node.login, host: node.login.host ?? address };
    return { login, passwords: this.credentials.passwords[node.name] ?? {}, project: this.project };
  }

  /** Runs `work` on a node, logging in first if need be. A failure is recorded in `noAccess`, not thrown. */
  async attempt(node: NodeSpec, work: (connection: Connection) => Promise<unknown>): Promise<void> {
    const { name } = node;
    if (name in this.noAccess) return;
    try {
      const connection = this.#connections.get(name) ?? (await this.logIn(node, { mayHangUp: this.#mayHangUp(node) }));
      this.#connections.set(name, connection);
      await work(connection);
    } catch (error) {
      this.noAccess[name] =
        error instanceof LoginError
          ? await explainLogin(name, error.message, this.#target(node), this.spec.nodes)
          : {
              silent: false,
              loggedIn: this.#connections.has(name),
              problem: { node: name, found: messageOf(error).replace(`${name}: `, "") },
            };
      // What an earlier reading found must not pass for the present.
      delete this.hosts[name];
      if (node.previousAddress && (await this.tryFormerAddress(node, node.previousAddress)))
        await this.attempt(node, work);
    }
  }

  /** A fresh login at the declared address. */
  logIn(node: NodeSpec, options?: { mayHangUp: boolean }): Promise<Connection> {
    return Connection.open(node.name, this.#target(node), options);
  }

  /** The others hold the lock, run the installer, or may be beyond a fresh login while their network changes. */
  #mayHangUp(node: NodeSpec): boolean {
    const isMoving = this.spec.nodes.some(({ network }) => network);
    return !isControlPlaneOrEtcd(node) && !isMoving && this.spec.inventory?.host !== node.name;
  }

  /** Only a pinned key proves that the machine at another address is this node. */
  mayLookElsewhere({ name, login, absent }: NodeSpec): boolean {
    return Boolean(login.hostKey) && !login.host && !absent && !this.#connections.has(name);
  }

  /** Tries a former address of a node that could not be logged in to. */
  async tryFormerAddress(node: NodeSpec, address: string): Promise<boolean> {
    const failure = this.noAccess[node.name];
    if (!failure || !this.mayLookElsewhere(node) || address === node.address) return false;
    const connection = await Connection.open(node.name, this.#target(node, address)).catch(() => undefined);
    if (!connection) return false;
    this.#connections.set(node.name, connection);
    this.formerAddressesUsed[node.name] = { address, contested: !failure.silent };
    delete this.noAccess[node.name];
    return true;
  }

  /** Carries on over a login at the declared address, and hangs up the earlier one. */
  async replace(next: Connection): Promise<void> {
    const earlier = this.connection(next.name);
    this.#connections.set(next.name, next);
    delete this.formerAddressesUsed[next.name];
    try {
      await this.beforeReplacing?.(next);
    } finally {
      earlier.close();
    }
  }

  /** Carries on with another pool's login to a node, and with what that has read if it is still of use. */
  takeOver(name: string, other: HostPool, otherName: string): void {
    const [connection, read] = [other.#connections.get(otherName), other.hosts[otherName]];
    if (!connection || !read || connection.isLost) return;
    other.#connections.delete(otherName);
    this.#connections.set(name, Object.assign(connection, { name }));
    const host = interpretHost(name, read, this.distros);
    const isFresh = Date.now() + read.clockOffset - (read.readAt ?? 0) < FRESH;
    if (isFresh && host.distro === read.distro) this.hosts[name] = host;
  }

  connection(name: string): Connection {
    const connection = this.#connections.get(name);
    if (!connection) throw new RepairError(`${name}: there is no SSH connection.`);
    return connection;
  }

  /** Runs one script on several hosts at once, and returns what each printed. */
  runOn(names: readonly string[], script: Script): Promise<string[]> {
    return Promise.all(names.map((name) => this.connection(name).run(script)));
  }

  host(name: string): Host {
    const host = this.hosts[name];
    if (!host) throw new RepairError(`${name}: it could not be read.`);
    return host;
  }

  /** Reads a host, or reads it again after a change. */
  async read(name: string, hint?: Partial<Wanted>): Promise<Host> {
    return (this.hosts[name] = await this.peek(name, hint));
  }

  /** A reading that is not kept, since a step may be half done there. The files that are already known come in the first round trip. */
  async peek(name: string, hint: Partial<Wanted> = {}): Promise<Host> {
    const known = this.hosts[name];
    const files = unique([...Object.keys(known?.files ?? {}), ...(hint.files ?? [])]);
    const { etcd } = known?.components ?? {};
    const dataDir = hint.dataDir ?? etcd?.dataDir ?? known?.etcdData?.directory;
    const walDir = hint.walDir ?? etcd?.walDir ?? known?.etcdData?.walDirectory;
    const host = await observeHost(
      this.connection(name),
      this.distros,
      {
        files,
        folders: hint.folders ?? [],
        names: Object.keys(known?.lookups ?? {}),
        ...(dataDir && { dataDir, walDir }),
      },
      known,
    );
    return this.unverified.has(name) ? asMereWorker(host) : host;
  }

  #route(name: string, { host, port }: Port): Promise<Route> {
    return this.connection(name).forward(host, port);
  }

  #timed<T>(name: string, server: string, use: (slack: number) => Promise<T>): Promise<T> {
    const deadlines = this.#deadlines.get(`${name} ${server}`) ?? new Deadlines();
    this.#deadlines.set(`${name} ${server}`, deadlines);
    return deadlines.during(this.connection(name).roundTrip, use);
  }

  /** `dialled` is all that `make` builds the client from. */
  #withClient<Client extends EtcdClient | KubeClient, T>(
    name: string,
    dialled: { server: string; route: Route; tls: unknown },
    make: () => Client,
    use: (client: Client) => Promise<T>,
  ): Promise<T> {
    return this.#timed(name, dialled.server, (slack) =>
      this.clients.lend(JSON.stringify(dialled), make, (client) => use(Object.assign(client, { slack }))),
    );
  }

  async withEtcd<T>(name: string, use: (etcd: EtcdClient) => Promise<T>): Promise<T> {
    const host = this.host(name);
    const listener = etcdListener(host);
    const tls = listener.secure ? await this.certificates.forEtcd(host) : undefined;
    const [{ EtcdClient }, route] = await Promise.all([this.#etcdModule, this.#route(name, listener)]);
    return this.#withClient(name, { server: "etcd", route, tls }, () => new EtcdClient(route, tls), use);
  }

  async etcdMetrics(name: string): Promise<string> {
    const host = this.host(name);
    const listener = etcdMetricsListener(host) ?? etcdListener(host);
    const tls = listener.secure ? await this.certificates.forEtcd(host) : undefined;
    const route = await this.#route(name, listener);
    const call = (slack: number): ReturnType<typeof httpsCall> =>
      httpsCall(route, tls, { path: "/metrics", seconds: 3 + slack });
    return (await this.#timed(name, "metrics", call)).body;
  }

  async withApi<T>(name: string, use: (api: KubeClient) => Promise<T>): Promise<T> {
    const host = this.host(name);
    const endpoint = apiEndpoint(host, await this.certificates.forApi(host));
    const route = await this.#route(name, endpoint);
    const { tls } = endpoint;
    const repeatAfter = this.hasCutOffMember ? 1 + secondsOfCall(this.connection(name).roundTrip) : undefined;
    return this.#withClient(
      name,
      { server: "api", route, tls },
      () => new KubeClient(route, tls),
      (api) => use(Object.assign(api, { repeatAfter })),
    );
  }

  close(): void {
    for (const connection of this.#connections.values()) connection.close();
    this.#connections.clear();
  }
}
