import { setTimeout as sleep } from "node:timers/promises";
import { distroOf } from "../analyze/distro.ts";
import { apiListener, trustsNobody } from "../analyze/host/endpoints.ts";
import { ADMIN, lostFiles } from "../analyze/host/needed-files.ts";
import { newestLedger } from "../analyze/ledger.ts";
import { listenerAt } from "../analyze/listeners.ts";
import { secondsOfCall } from "../clients/deadlines.ts";
import { ApiError } from "../clients/kubernetes.ts";
import { present, unique } from "../collections.ts";
import { isHostAddress, splitHostPort } from "../formats/address.ts";
import { etcdServersOf, hasAddress } from "../model/host.ts";
import { type Observed, TOO_SLOW } from "../model/observed.ts";
import { observeApi, observePodsAtRisk } from "./api.ts";
import type { HostPool } from "./host-pool.ts";
import { confirmLeaders } from "./leaders.ts";
import { reasonOf, retried } from "./retry.ts";
import { socketsOf } from "./sockets.ts";

type Members = Promise<Observed["members"]>;
type Verdict = { readonly nodes: number } | { readonly down: string };

const NEVER = new Promise<never>(() => undefined);

/** An API server that waits for etcd answers nothing, so its host has to show why. */
async function evidenceOnHost(pool: HostPool, name: string, members: Members): Promise<string | undefined> {
  const host = pool.host(name);
  const { listeners, established } = await socketsOf(pool, name);
  const server = listenerAt(host, listeners, apiListener(host));
  if (!server) return "nothing listens at its port";
  const authority = host.components["kube-apiserver"]?.flags["client-ca-file"];
  if (trustsNobody(host, authority)) return `its CA ${authority} is out of date`;
  const urls = etcdServersOf(host);
  const ports = urls.length > 0 ? urls.map((url) => splitHostPort(url)?.port) : [2379];
  const dialled = established
    .filter(({ program, ends }) => program === server.program && ports.some((port) => ends[1].endsWith(`:${port}`)))
    .map(({ peer }) => peer);
  if (!server.program || ports.includes(undefined)) return undefined;
  if (dialled.length === 0) return "it has no connection to etcd";
  const views = await members;
  const isDown = (address: string): boolean => {
    const owner = isHostAddress(address) ? Object.values(pool.hosts).find((one) => hasAddress(one, address)) : host;
    const { down, alarms = [] } = views[owner?.name ?? ""] ?? {};
    return down !== undefined || alarms.includes("CORRUPT");
  };
  return unique(dialled).every(isDown) ? "its etcd is down" : undefined;
}

async function countNodes(pool: HostPool, name: string): Promise<Verdict> {
  return pool.withApi(name, async (api) => {
    // Asked at once, but it is `/readyz` that tells what is wrong.
    const nodes = api.list("/api/v1/nodes", { resourceVersion: "0" });
    nodes.catch(() => undefined);
    await api.assertReady();
    return { nodes: (await nodes).length };
  });
}

/** Rejects unless the server is ready, or its host shows that it is not. */
async function judge(pool: HostPool, name: string, members: Members, isLast: boolean): Promise<Verdict> {
  try {
    return await countNodes(pool, name);
  } catch (error) {
    const status = error instanceof ApiError ? error.status : 0;
    // On an emptied etcd, the role that makes admin.conf an administrator is gone.
    if (status === 401 || status === 403) pool.certificates.refuse(name);
    const served = lostFiles(pool.host(name)).find(
      (one) => one.component === "kube-apiserver" && one.setting !== ADMIN,
    );
    const down =
      (await evidenceOnHost(pool, name, members)) ??
      (isLast && served && reasonOf(error) !== TOO_SLOW && `${served.path} ${served.defect}`);
    if (down) return { down };
    // A check of etcd also fails when that is merely slow.
    const failing = status >= 500 ? reasonOf(error).match(/(?<=\[-\])\S+/g) : undefined;
    if (isLast && failing?.some((check) => !check.startsWith("etcd"))) return { down: reasonOf(error) };
    throw error;
  }
}

/** Whether an API server is ready. It counts as down only on evidence from its own host, and otherwise this rejects. */
export function askApiServer(pool: HostPool, name: string, members: Members = Promise.resolve({})): Promise<Verdict> {
  const decided = new AbortController();
  const asked = retried((isLast) => judge(pool, name, members, isLast), decided.signal);
  // With its etcd down there is no need to sit out a deadline. It still gets a moment to show otherwise.
  const cutShort = members.then(async (views) => {
    if (!Object.values(views).some(({ down, cannotBeAsked }) => down && !cannotBeAsked)) return NEVER;
    const [down] = await Promise.all([
      evidenceOnHost(pool, name, members),
      sleep(500 + 1000 * secondsOfCall(pool.connection(name).roundTrip)),
    ]);
    return down ? { down } : NEVER;
  });
  return Promise.race([asked, cutShort.catch(() => NEVER)]).finally(() => decided.abort());
}

export async function observeApiServers(
  pool: HostPool,
  members: Members,
): Promise<Pick<Observed, "apiServers" | "api" | "unknownApiServers">> {
  const masters = Object.values(pool.hosts).filter(
    (host) =>
      host.startedAt["kube-apiserver"] !== undefined ||
      (host.components["kube-apiserver"] && listenerAt(host, host.listeners ?? [], apiListener(host))),
  );
  const unknownApiServers: Record<string, string> = {};
  const orUnknown = <T>(name: string, read: Promise<T>): Promise<T | undefined> =>
    read.catch((error: unknown) => void (unknownApiServers[name] = reasonOf(error)));
  const views = masters.map(async ({ name }) => {
    const verdict = await orUnknown(name, askApiServer(pool, name, members));
    return verdict && "nodes" in verdict ? { name, ...verdict } : undefined;
  });
  const ready = present(await Promise.all(views));
  // An API server is ready on a replaced etcd too, and on an emptied one, which knows almost nothing.
  const retired = newestLedger(pool.spec, pool.hosts)?.retired ?? [];
  const isOutdated = ({ name }: { name: string }): number =>
    Number(retired.includes(pool.host(name).etcdData?.clusterId ?? ""));
  const [best] = ready.toSorted((left, right) => isOutdated(left) - isOutdated(right) || right.nodes - left.nodes);
  if (!best) return { apiServers: [], unknownApiServers };
  const mayDrain = pool.spec.nodes.some((node) => !node.roles.includes("worker"));
  const reading = retried(() =>
    pool.withApi(best.name, async (api) => {
      const found = await observeApi(api, distroOf(masters, pool.distros), mayDrain);
      const podsAtRisk = await observePodsAtRisk(api, found.nodes, pool.spec, newestLedger(pool.spec, pool.hosts));
      return {
        ...found,
        server: best.name,
        podsAtRisk,
        leaders: await confirmLeaders(api, found.leaders, Object.values(pool.hosts)),
      };
    }),
  );
  return { api: await orUnknown(best.name, reading), apiServers: ready.map(({ name }) => name), unknownApiServers };
}
