import { isIP } from "node:net";
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { noop } from "cockatiel";
import { Etcd3, type IMember } from "etcd3";
import { joinHostPort } from "../formats/address.ts";
import type { Member } from "../formats/etcd-data.ts";
import { httpsCall, type TlsClient } from "./https.ts";
import type { Route } from "./ssh.ts";

export interface MemberStatus {
  readonly memberId: string;
  readonly clusterId: string;
  readonly leader: boolean;
  readonly version: string;
  readonly index: number;
  readonly revision: number;
}

const hex = (id: string): string => BigInt(id).toString(16);
const decimal = (id: string): string => BigInt(`0x${id}`).toString();
const within = (seconds: number): { deadline: number } => ({ deadline: Date.now() + seconds * 1000 });

function toMember(member: IMember): Member {
  return { id: hex(member.ID), name: member.name, peerUrls: member.peerURLs, learner: member.isLearner };
}

/** Talks to one member. It never repeats a call by itself, since a repeated MemberAdd is not harmless. */
export class EtcdClient {
  readonly #client: Etcd3;
  readonly #route: Route;
  readonly #tls: TlsClient;

  constructor(route: Route, tls: TlsClient) {
    this.#route = route;
    this.#tls = tls;
    this.#client = new Etcd3({
      hosts: "socketPath" in route ? `unix:${route.socketPath}` : `https://${joinHostPort(route.host, route.port)}`,
      credentials: {
        rootCertificate: Buffer.from(tls.ca),
        certChain: Buffer.from(tls.cert),
        privateKey: Buffer.from(tls.key),
      },
      faultHandling: { global: noop, host: () => noop },
      grpcOptions: {
        "grpc.ssl_target_name_override": isIP(tls.name) ? "etcd" : tls.name,
        "grpc.enable_http_proxy": 0,
        "grpc.use_local_subchannel_pool": 1,
        // With the default window a snapshot crawls over a slow link.
        "grpc-node.flow_control_window": 4 * 1024 * 1024,
      },
    });
    // TLS cannot ask for a server by address, and some certificates hold nothing else. etcd3 has no option for this.
    const { pool } = this.#client as unknown as {
      pool: { hosts: [{ channelCredentials: { verifyOptions: object } }] };
    };
    pool.hosts[0].channelCredentials.verifyOptions = {
      checkServerIdentity: (_: string, certificate: PeerCertificate) => checkServerIdentity(tls.name, certificate),
    };
  }

  async status(): Promise<MemberStatus> {
    const { header, leader, version, raftIndex } = await this.#client.maintenance.status(within(2));
    return {
      memberId: hex(header.member_id),
      clusterId: hex(header.cluster_id),
      leader: leader === header.member_id,
      version,
      index: Number(raftIndex),
      revision: Number(header.revision),
    };
  }

  /** A linearizable read: the only proof of a quorum. Returns the revision. */
  async quorumRead(seconds = 2): Promise<number> {
    const reply = await this.#client.kv.range({ key: Buffer.from("health"), count_only: true }, within(seconds));
    return Number(reply.header.revision);
  }

  async members(): Promise<Member[]> {
    return (await this.#client.cluster.memberList({}, within(3))).members.map(toMember);
  }

  async alarms(): Promise<string[]> {
    const { alarms } = await this.#client.maintenance.alarm({ action: 0 }, within(5));
    return alarms.map(({ alarm }) => String(alarm).toUpperCase());
  }

  async add(peerUrl: string, learner: boolean): Promise<Member[]> {
    const { members } = await this.#client.cluster.memberAdd({ peerURLs: [peerUrl], isLearner: learner }, within(8));
    return members.map(toMember);
  }

  async promote(id: string): Promise<void> {
    await this.#client.cluster.memberPromote({ ID: decimal(id) }, within(8));
  }

  async update(id: string, peerUrl: string): Promise<void> {
    await this.#client.cluster.memberUpdate({ ID: decimal(id), peerURLs: [peerUrl] }, within(4));
  }

  async remove(id: string): Promise<void> {
    await this.#client.cluster.memberRemove({ ID: decimal(id) }, within(8));
  }

  async moveLeader(id: string): Promise<void> {
    await this.#client.maintenance.moveLeader({ targetID: decimal(id) }, within(8));
  }

  /** etcd3's own hashKV() calls a misnamed stub, so this goes through its pool, and its version is pinned. */
  async hash(revision: number): Promise<{ hash: number; compacted: string }> {
    const { pool } = this.#client as unknown as {
      pool: { exec: (...call: unknown[]) => Promise<{ hash: number; compact_revision: string }> };
    };
    const reply = await pool.exec("Maintenance", "HashKV", { revision }, within(60));
    return { hash: reply.hash, compacted: reply.compact_revision };
  }

  async *snapshot(): AsyncGenerator<Buffer> {
    const stream = await this.#client.maintenance.snapshot(within(3600));
    for await (const { blob } of stream as unknown as AsyncIterable<{ blob: Buffer }>) yield blob;
  }

  /** The ids of the members that this one has a working connection to. */
  async heardPeers(): Promise<string[]> {
    const { body } = await httpsCall(this.#route, this.#tls, { path: "/metrics", seconds: 5 });
    return [...body.matchAll(/^etcd_network_active_peers\{.*Remote="(\w+)".*\} 1$/gm)].map(([, id = ""]) => id);
  }

  close(): void {
    this.#client.close();
  }
}
