import { isIP } from "node:net";
import { noop } from "cockatiel";
import { Etcd3, type IMember } from "etcd3";
import { joinHostPort } from "../formats/address.ts";
import type { MemberEntry } from "../formats/logged-members.ts";
import { TRANSFER_SECONDS } from "../limits.ts";
import type { TlsClient } from "../model/connection.ts";
import type { MemberStatus } from "../model/member.ts";
import { messageOf } from "../problem.ts";
import { tlsOptions } from "./https.ts";
import type { Route } from "./ssh.ts";

/** What etcd3 has no options for. Its version is pinned for this. */
interface Pool {
  readonly hosts: [
    {
      channelCredentials: { verifyOptions: object };
      channelOptions: object;
      cachedServices: Record<string, { getChannel: () => unknown }>;
    },
  ];
  exec: (...call: unknown[]) => Promise<{ hash: number; compact_revision: string }>;
}

const hex = (id: string): string => BigInt(id).toString(16);
const decimal = (id: string): string => BigInt(`0x${id}`).toString();

function toMember(member: IMember): MemberEntry {
  return { id: hex(member.ID), name: member.name, peerUrls: member.peerURLs, learner: member.isLearner };
}

/** Talks to one member. It never repeats a call by itself, since a repeated MemberAdd is not harmless. */
export class EtcdClient {
  readonly #client: Etcd3;
  /** Added to every deadline, in seconds. */
  slack: number;

  constructor(route: Route, tls: TlsClient | undefined, slack = 0) {
    this.slack = slack;
    this.#client = new Etcd3({
      hosts: "socketPath" in route ? `unix:${route.socketPath}` : joinHostPort(route.host, route.port),
      credentials: tls && {
        rootCertificate: Buffer.from(tls.ca),
        certChain: Buffer.from(tls.cert),
        privateKey: Buffer.from(tls.key),
      },
      faultHandling: { global: noop, host: () => noop },
      grpcOptions: {
        ...(tls && { "grpc.ssl_target_name_override": isIP(tls.name) ? "etcd" : tls.name }),
        "grpc.enable_http_proxy": 0,
        "grpc.use_local_subchannel_pool": 1,
        // With the default window a snapshot crawls over a slow link.
        "grpc-node.flow_control_window": 4 * 1024 * 1024,
      },
    });
    const [host] = this.#pool.hosts;
    // Otherwise each of etcd's services has a connection of its own, with a handshake of three round trips.
    Object.defineProperty(host.channelOptions, "channelOverride", {
      enumerable: true,
      get: () => Object.values(host.cachedServices)[0]?.getChannel(),
    });
    if (!tls) return;
    // TLS cannot ask for a server by address, and some certificates hold nothing else.
    const { checkServerIdentity, rejectUnauthorized } = tlsOptions(tls);
    host.channelCredentials.verifyOptions = { checkServerIdentity, rejectUnauthorized };
  }

  get #pool(): Pool {
    return (this.#client as unknown as { pool: Pool }).pool;
  }

  #within(seconds: number): { deadline: number } {
    return { deadline: Date.now() + Math.ceil((seconds + this.slack) * 1000) };
  }

  async status(): Promise<MemberStatus> {
    const { header, leader, version, raftIndex, isLearner } = await this.#client.maintenance.status(this.#within(2));
    return {
      memberId: hex(header.member_id),
      clusterId: hex(header.cluster_id),
      leader: leader === header.member_id,
      hasLeader: leader !== "0",
      learner: isLearner,
      version,
      index: Number(raftIndex),
      revision: Number(header.revision),
    };
  }

  /** A linearizable read: the only proof of a quorum. Returns the revision. */
  async quorumRead(): Promise<number> {
    const reply = await this.#client.kv.range({ key: Buffer.from("health"), count_only: true }, this.#within(2));
    return Number(reply.header.revision);
  }

  async get(key: string): Promise<Buffer | undefined> {
    return (await this.#client.kv.range({ key: Buffer.from(key) }, this.#within(3))).kvs[0]?.value;
  }

  async put(key: Buffer, value: Buffer): Promise<void> {
    await this.#client.kv.put({ key, value }, this.#within(60));
  }

  async delete(key: string): Promise<void> {
    await this.#client.kv.deleteRange({ key: Buffer.from(key) }, this.#within(3));
  }

  async members(): Promise<MemberEntry[]> {
    return (await this.#client.cluster.memberList({}, this.#within(3))).members.map(toMember);
  }

  async alarms(): Promise<string[]> {
    const { alarms } = await this.#client.maintenance.alarm({ action: 0 }, this.#within(5));
    return alarms.map(({ alarm }) => String(alarm).toUpperCase());
  }

  /** Takes back every alarm of one kind. If its cause is still there, a member raises it again. */
  async disarm(kind: "NOSPACE" | "CORRUPT"): Promise<void> {
    const { alarms } = await this.#client.maintenance.alarm({ action: "Get" }, this.#within(5));
    const alarm = kind === "NOSPACE" ? "Nospace" : "Corrupt";
    for (const { memberID } of alarms.filter((one) => String(one.alarm).toUpperCase() === kind))
      await this.#client.maintenance.alarm({ action: "Deactivate", memberID, alarm }, this.#within(8));
  }

  /** In bytes: the database's file, and what would be left of it after defragmenting, which etcd tells from 3.4. */
  async sizes(): Promise<{ file: number; inUse: number }> {
    const { dbSize, dbSizeInUse } = await this.#client.maintenance.status(this.#within(2));
    return { file: Number(dbSize), inUse: Number(dbSizeInUse) || Number(dbSize) };
  }

  /** Drops all history. It returns once this member has done so, also if another was asked first. */
  async compact(): Promise<void> {
    const revision = await this.quorumRead();
    await this.#client.kv
      .compact({ revision, physical: true }, this.#within(TRANSFER_SECONDS))
      .catch((error: unknown) => {
        if (!messageOf(error).includes("required revision has been compacted")) throw error;
      });
  }

  async defragment(): Promise<void> {
    await this.#client.maintenance.defragment(this.#within(TRANSFER_SECONDS));
  }

  async add(peerUrl: string, learner: boolean): Promise<MemberEntry[]> {
    const { members } = await this.#client.cluster.memberAdd(
      { peerURLs: [peerUrl], isLearner: learner },
      this.#within(8),
    );
    return members.map(toMember);
  }

  async promote(id: string): Promise<void> {
    await this.#client.cluster.memberPromote({ ID: decimal(id) }, this.#within(8));
  }

  async update(id: string, peerUrl: string): Promise<void> {
    await this.#client.cluster.memberUpdate({ ID: decimal(id), peerURLs: [peerUrl] }, this.#within(4));
  }

  async remove(id: string): Promise<void> {
    await this.#client.cluster.memberRemove({ ID: decimal(id) }, this.#within(8));
  }

  async moveLeader(id: string): Promise<void> {
    await this.#client.maintenance.moveLeader({ targetID: decimal(id) }, this.#within(8));
  }

  /** etcd3's own hashKV() calls a misnamed stub, so this goes through its pool. */
  async hash(revision: number): Promise<{ hash: number; compacted: string }> {
    const reply = await this.#pool.exec("Maintenance", "HashKV", { revision }, this.#within(60));
    return { hash: reply.hash, compacted: reply.compact_revision };
  }

  async *snapshot(): AsyncGenerator<Buffer> {
    const stream = await this.#client.maintenance.snapshot(this.#within(3600));
    for await (const { blob } of stream as unknown as AsyncIterable<{ blob: Buffer }>) yield blob;
  }

  close(): void {
    this.#client.close();
  }
}
