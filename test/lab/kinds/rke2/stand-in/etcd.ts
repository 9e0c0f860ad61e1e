import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { stringify } from "yaml";
import { address, argumentsOf, nodeName } from "./config.ts";
import { call, ETCD, fatal, persist, PROGRAMS, read, TLS, write } from "./host.ts";
import { clientOf } from "./pki.ts";

export interface Member {
  ID: string;
  name?: string;
  peerURLs: string[];
  clientURLs?: string[];
  isLearner?: boolean;
}

export const LOCAL = "https://127.0.0.1:2379";
// The client port is for gRPC only.
const HTTP = "https://127.0.0.1:2382";
export const peerUrl = `https://${address}:2380`;

export const hasWal = () => existsSync(`${ETCD}/member/wal`);
export const memberName = () => read(`${ETCD}/name`);
export const newMemberName = () => `${nodeName}-${randomBytes(4).toString("hex")}`;

export const etcd = (method: string, body = {}) =>
  call(`${HTTP}/v3/${method}`, clientOf("etcd/server-ca", "etcd/client"), body);

export const members = async (): Promise<Member[]> => (await etcd("cluster/member/list")).members;

const describe = (list: Member[]) => list.map(({ name, peerURLs }) => `${name ?? ""}=${peerURLs[0]}`);

export function writeEtcdConfig(overrides: object) {
  const security = (stem: string, authority: string) => ({
    "cert-file": `${TLS}/etcd/${stem}.crt`,
    "key-file": `${TLS}/etcd/${stem}.key`,
    "trusted-ca-file": `${TLS}/etcd/${authority}.crt`,
    "client-cert-auth": true,
  });
  const settings = {
    name: memberName(),
    "data-dir": ETCD,
    "advertise-client-urls": `https://${address}:2379`,
    "listen-client-urls": `${LOCAL},https://${address}:2379`,
    "listen-client-http-urls": HTTP,
    "listen-peer-urls": `https://127.0.0.1:2380,${peerUrl}`,
    "listen-metrics-urls": "http://127.0.0.1:2381",
    "heartbeat-interval": 500,
    "election-timeout": 5000,
    "enable-grpc-gateway": true,
    "client-transport-security": security("server-client", "server-ca"),
    "peer-transport-security": security("peer-server-client", "peer-ca"),
  };
  // etcd's file takes a number only as one.
  const given = Object.entries(argumentsOf("etcd-arg")).map(([name, value]) => [
    name,
    /^\d+$/.test(value) ? Number(value) : value,
  ]);
  write(`${ETCD}/config`, stringify({ ...settings, ...overrides, ...Object.fromEntries(given) }));
}

/** The settings that only a member without data is given. */
export const initial = (state: string, cluster: string[]) => ({
  "initial-advertise-peer-urls": peerUrl,
  "initial-cluster": cluster.join(),
  "initial-cluster-state": state,
});

export async function joinAsLearner(known: Member[]) {
  const name = memberName()!;
  const stem = (text = "") => text.replace(/-[^-]*$/, "");
  if (known.some((member) => member.name !== name && stem(member.name) === stem(name))) {
    rmSync(`${ETCD}/name`);
    fatal("etcd cluster join failed: duplicate node name found, please use a unique name for this node");
  }
  const others = known.filter((member) => !(member.peerURLs.includes(peerUrl) && (member.name ?? name) === name));
  if (others.length === known.length) {
    console.log(`Adding member ${name}=${peerUrl} to etcd cluster [${describe(known).join(" ")}]`);
    const urls = known.flatMap((member) => (member.isLearner ? [] : (member.clientURLs ?? [])));
    const tls = [`--cacert=${TLS}/etcd/server-ca.crt`, `--cert=${TLS}/etcd/client.crt`, `--key=${TLS}/etcd/client.key`];
    const add = [...tls, `--endpoints=${urls}`, "member", "add", name, "--learner", `--peer-urls=${peerUrl}`];
    await persist("Waiting for other members to finish joining etcd cluster", async () => {
      const { status, stderr } = spawnSync(`${PROGRAMS}/etcdctl`, add, { encoding: "utf8" });
      if (status === 0) return;
      if (/too many learner members|unhealthy cluster/.test(stderr)) throw new Error(stderr);
      fatal(`etcd cluster join failed: ${stderr}`);
    });
  }
  return initial("existing", [...describe(others), `${name}=${peerUrl}`]);
}

export async function testDataStore() {
  if ((await etcd("maintenance/status")).isLearner) throw new Error("this server has not yet been promoted");
  await etcd("kv/range", { key: btoa("health") });
  const found = describe(await members());
  const expected = `${memberName()}=${peerUrl}`;
  if (found.includes(expected)) return;
  throw new Error(`this server is a not a member of the etcd cluster. Found [${found.join(" ")}], expect: ${expected}`);
}

export async function promoteLearners() {
  const { header, leader } = await etcd("maintenance/status");
  for (const { ID, name, isLearner } of leader === header.member_id ? await members() : []) {
    if (!isLearner || !name) continue;
    await etcd("cluster/member/promote", { ID });
    console.log(`Promoted learner ${name}`);
  }
}
