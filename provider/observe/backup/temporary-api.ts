// Only an API server can decode and decrypt what Kubernetes stores, so a master runs one for the time of the reading.
import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { KubeClient } from "../../clients/kubernetes.ts";
import { lastLines } from "../../clients/process.ts";
import { Connection } from "../../clients/ssh.ts";
import { forAll } from "../../collections.ts";
import { parseFlags } from "../../formats/flags.ts";
import { STATE_FOLDER } from "../../formats/ledger.ts";
import { withoutSecrets } from "../../formats/log-errors.ts";
import { type Script, sh } from "../../formats/shell.ts";
import type { Listener } from "../../formats/sockets.ts";
import { BYTES, oneLine, toUtf8 } from "../../formats/text.ts";
import { atLeast } from "../../formats/version.ts";
import { MEBIBYTE, mebibytes } from "../../limits.ts";
import type { ComponentName } from "../../model/component.ts";
import { etcdFoldersOf } from "../../model/host.ts";
import type { Observed } from "../../model/observed.ts";
import { RepairError } from "../../problem.ts";
import { shellFile } from "../../scripts/load.ts";
import { FIND_PROCESSES } from "../../scripts/services.ts";
import { HostPool } from "../host-pool.ts";
import { attempted } from "../retry.ts";

const SECONDS_AT_MOST = 900;
const START_SECONDS = 180;
const READY = "kubemend-temporary-folder";
/** etcd sets 64 MiB aside for each of two log files, beside the data. */
const NEEDED_BYTES = 512 * MEBIBYTE;
/** They decide which kinds and fields there are. */
const INHERITED = ["feature-gates", "runtime-config", "service-cluster-ip-range", "emulated-version"];

/** What an empty etcd is filled with. */
export interface Contents {
  readonly prefix: string;
  readonly values: ReadonlyMap<string, Buffer>;
  /** The encryption configuration that they were written under. Without it, that of the running API server is used. */
  readonly encryption?: string;
}

/** The id of a component's process on a host. */
async function processOf(pool: HostPool, node: string, name: ComponentName): Promise<string> {
  const dataDir = name === "etcd" ? etcdFoldersOf(pool.host(node)).dataDir : "";
  const id = (
    await pool.connection(node).run(sh`${FIND_PROCESSES}
pids ${name} ${dataDir} | head -n 1`)
  ).trim();
  if (!id) throw new RepairError(`${node} runs no process ${name}, whose program would read it`);
  return id;
}

/** Below those of NodePorts and of outgoing connections. */
function freePorts(listeners: readonly Listener[] = []): number[] {
  const ports = [0, 3000, 6000].map((step) => 20_000 + step + randomInt(3000));
  return listeners.some(({ port }) => ports.includes(port)) ? freePorts(listeners) : ports;
}

async function apiSettings(
  connection: Connection,
  process: string,
  version: string,
  contents: Contents,
): Promise<{ flags: string[]; encryption: string }> {
  const running = parseFlags((await connection.run(sh`cat /proc/${process}/cmdline`)).split("\0").slice(1));
  const flag = `${atLeast(version, 1, 13) ? "" : "experimental-"}encryption-provider-config`;
  const path = running[flag] ?? running[`experimental-${flag}`];
  const encryption =
    contents.encryption ?? (path ? toUtf8(await connection.run(sh`cat /proc/${process}/root/${path}`)) : "");
  const flags = [
    `--etcd-prefix=${contents.prefix}`,
    ...INHERITED.flatMap((name) => (running[name] ? `--${name}=${running[name]}` : [])),
    ...(encryption ? [`--${flag}=encryption.yaml`] : []),
    ...(atLeast(version, 1, 20)
      ? ["--service-account-signing-key-file=tls.key", "--service-account-issuer=https://localhost"]
      : ["--insecure-port=0"]),
  ];
  return { flags, encryption };
}

/** Repeats `ask` until the server answers. One that has ended is quoted at once. */
async function awaitServer(connection: Connection, files: string, ask: () => Promise<unknown>): Promise<void> {
  const deadline = Date.now() + START_SECONDS * 1000;
  for (;;) {
    await sleep(400);
    const answer = await attempted(ask);
    if ("value" in answer) return;
    const ended = await connection.run(sh`
      ! id=$(cat ${files}.pid) || grep -qs . "/proc/$id/cmdline" || { echo "it ended:"; tail -n 1 ${files}.log; }`);
    if (ended || Date.now() > deadline)
      throw new RepairError(
        `a temporary server on ${connection.name} does not start: ${withoutSecrets(oneLine(ended)) || answer.error}`,
      );
  }
}

/** Resolves to what ends the servers, and to what starts the next of them. */
async function openSession(
  connection: Connection,
  script: Script,
): Promise<{ next: () => void; end: () => Promise<unknown> }> {
  const session = connection.start(script);
  const closed = once(session, "close");
  let output = "";
  await new Promise<void>((resolve, reject) => {
    for (const stream of [session.stdout, session.stderr])
      stream.on("data", (chunk: Buffer) => (output += chunk.toString()).includes(READY) && resolve());
    closed.then(() => reject(new RepairError(`${connection.name}: ${lastLines(output, 1)}`)), reject);
  });
  return { next: () => void session.stdin.write("\n"), end: () => (session.stdin.end(), closed) };
}

/** A master that has etcd's program too, if there is one. */
function chooseHosts(
  pool: HostPool,
  { apiServers, members }: Pick<Observed, "apiServers" | "members">,
): [string, string] {
  const roomy = apiServers.filter((name) => pool.host(name).freeBytes >= NEEDED_BYTES).sort();
  const master = roomy.find((name) => members[name]?.serving) ?? roomy[0];
  if (!master)
    throw new RepairError(`reading it takes ${mebibytes(NEEDED_BYTES)} of disk, and no master has that free`);
  const member = [master, ...Object.keys(members)].find((name) => members[name]?.serving);
  if (!member) throw new RepairError("no member of etcd serves");
  return [master, member];
}

/** Gives `use` an API server that has only these contents. It listens on a master's loopback, and admits nobody else. */
export async function withTemporaryApi<T>(
  pool: HostPool,
  servers: Pick<Observed, "apiServers" | "members" | "api">,
  contents: Contents,
  use: (api: KubeClient) => Promise<T>,
): Promise<T> {
  const [master, member] = chooseHosts(pool, servers);
  const connection = pool.connection(master);
  const [{ issueThrowaway }, { EtcdClient }, apiProcess, etcdProcess] = await Promise.all([
    import("../../formats/signing.ts"),
    import("../../clients/etcd.ts"),
    processOf(pool, master, "kube-apiserver"),
    processOf(pool, member, "etcd"),
  ]);
  const { flags, encryption } = await apiSettings(connection, apiProcess, servers.api?.version ?? "", contents);
  const pair = await issueThrowaway();
  const tls = { ...pair, ca: pair.cert, name: "localhost" };
  const [clientPort = 0, peerPort, apiPort = 0] = freePorts(pool.host(master).listeners);
  const folder = `${STATE_FOLDER}/temporary.${randomBytes(4).toString("hex")}`;
  const inputs = {
    FOLDER: folder,
    CERTIFICATE: pair.cert,
    KEY: pair.key,
    ENCRYPTION: Buffer.from(encryption, BYTES).toString("base64"),
    ETCD_PROCESS: member === master ? etcdProcess : "",
    API_PROCESS: apiProcess,
    CLIENT_URL: `https://127.0.0.1:${clientPort}`,
    PEER_URL: `https://127.0.0.1:${peerPort}`,
    SECONDS_AT_MOST,
    READY,
  };
  const session = await openSession(
    connection,
    shellFile("temporary-servers.sh", inputs, [...flags, `--secure-port=${apiPort}`]),
  );
  const slack = Math.ceil(connection.roundTrip / 100);
  try {
    if (member !== master) {
      const input = pool.connection(member).read(sh`cat /proc/${etcdProcess}/exe`);
      await connection.run(sh`cat >${folder}/kubemend-etcd; chmod 700 ${folder}/kubemend-etcd`, { input });
    }
    session.next();
    const route = await connection.forward("127.0.0.1", clientPort);
    // A kept client would sit in its back-off while etcd is up.
    const withEtcd = (work: (etcd: InstanceType<typeof EtcdClient>) => Promise<unknown>): Promise<unknown> => {
      const etcd = new EtcdClient(route, tls, slack);
      return work(etcd).finally(() => etcd.close());
    };
    await awaitServer(connection, `${folder}/kubemend-etcd`, () => withEtcd((etcd) => etcd.quorumRead()));
    await withEtcd((etcd) => forAll([...contents.values], ([key, value]) => etcd.put(Buffer.from(key, BYTES), value)));
    session.next();
    const api = new KubeClient(await connection.forward("127.0.0.1", apiPort), tls, slack);
    // It is never ready while it cannot decrypt some object, and a list says why.
    const serves = (): Promise<unknown> => api.call("GET", "/healthz/poststarthook/start-apiextensions-controllers");
    return await awaitServer(connection, `${folder}/kubemend-api`, serves)
      .then(() => use(api))
      .finally(() => api.close());
  } finally {
    await session.end();
  }
}
