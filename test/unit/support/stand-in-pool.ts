import { ApiError } from "../../../provider/clients/kubernetes.ts";
import { LoginError } from "../../../provider/clients/ssh-dialling.ts";
import { DISTROS } from "../../../provider/distros/index.ts";
import { HostPool } from "../../../provider/observe/host-pool.ts";

export const READS = [
  "login",
  "host",
  "status",
  "quorum",
  "members",
  "alarms",
  "metrics",
  "sockets",
  "dial",
  "stored",
  "readyz",
  "nodes",
  "objects",
];

const listener = (port, program) => ({ address: "*", port, waiting: 0, program });

/**
 * A stand-in for the hosts and servers of a cluster on paper, behind the real reading code.
 * `failure(host, read)` gives the error with which a read fails, if it does.
 */
export class StandInPool extends HostPool {
  constructor(spec, truth, failure = () => undefined) {
    super({ spec, credentials: { passwords: {}, caKeys: [] }, project: "" }, DISTROS);
    this.truth = truth;
    this.failure = failure;
  }

  async answer(name, read, value) {
    const message = this.failure(name, read);
    if (message) throw new Error(message);
    return value();
  }

  async logIn({ name }) {
    if (!this.truth.hosts[name] || this.failure(name, "login")) throw new LoginError("Connection timed out");
    const { activePeers = [] } = this.truth.members[name] ?? {};
    // The one script that is not replaced elsewhere dials a member's peers.
    const run = () => this.answer(name, "dial", () => activePeers.map((id) => `open ${id}\n`).join(""));
    return { name, run, roundTrip: 0, pool: this, close() {} };
  }

  async read(name) {
    return (this.hosts[name] = await this.answer(name, "host", () => this.truth.hosts[name]));
  }

  withEtcd(name, use) {
    const { serving, status, members, alarms, index } = this.truth.members[name];
    const leaderless = { version: "3.6.5", ...this.truth.hosts[name].etcdData, hasLeader: false, index };
    return use({
      status: () => this.answer(name, "status", () => (serving ? { ...status, hasLeader: true } : leaderless)),
      quorumRead: () =>
        this.answer(name, "quorum", () => (serving ? index : Promise.reject(new Error("Deadline exceeded")))),
      members: () => this.answer(name, "members", () => members),
      alarms: () => this.answer(name, "alarms", () => alarms),
    });
  }

  etcdMetrics(name) {
    const { serving, activePeers } = this.truth.members[name];
    const peers = activePeers.map((id) => `etcd_network_active_peers{Local="a",Remote="${id}"} 1`);
    const lines = [
      `etcd_server_has_leader ${Number(serving)}`,
      'etcd_server_version{server_version="3.6.5"} 1',
      ...peers,
    ];
    return this.answer(name, "metrics", () => lines.join("\n"));
  }

  withApi(name, use) {
    const unready = () => Promise.reject(new ApiError(500, "GET /readyz answered 500: [-]etcd failed"));
    return use({
      assertReady: () => this.answer(name, "readyz", () => this.truth.apiServers.includes(name) || unready()),
      list: () => this.answer(name, "nodes", () => this.truth.api.nodes),
      observed: () => this.answer(name, "objects", () => this.truth.api),
    });
  }

  sockets(name) {
    const { startedAt } = this.truth.hosts[name];
    const etcd = startedAt.etcd ? [listener(2379, "etcd"), listener(2380, "etcd")] : [];
    const toEtcd = { ends: ["127.0.0.1:40000", "127.0.0.1:2379"], peer: "127.0.0.1", program: "kube-apiserver" };
    return this.answer(name, "sockets", () => ({
      listeners: [...etcd, listener(6443, "kube-apiserver")],
      established: startedAt.etcd ? [toEtcd] : [],
    }));
  }

  stored(name) {
    const { members, index } = this.truth.members[name];
    return this.answer(name, "stored", () => ({ members, index, removed: [] }));
  }
}
