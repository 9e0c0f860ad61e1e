import { isIPv6 } from "node:net";
import { mapOf } from "../analyze/addresses/moves.ts";
import { describeDisagreements, disagreementsAmong } from "../analyze/disagreements.ts";
import { describeEmpty, emptyFilesOn } from "../analyze/files/empty.ts";
import { managedFilesOn } from "../analyze/files/managed-files.ts";
import { isSharedKubeconfig } from "../analyze/files/user-kubeconfigs.ts";
import { newestLedger } from "../analyze/ledger.ts";
import { whyUnschedulable } from "../analyze/workloads/scheduling.ts";
import { nodePath } from "../clients/kubernetes.ts";
import { forAll, present, unique } from "../collections.ts";
import { addressesIn } from "../formats/address.ts";
import type { KubeObject } from "../formats/objects/kinds.ts";
import { atLeast } from "../formats/version.ts";
import { approvalCommand, type NodeState, type ServingRequest } from "../model/api.ts";
import { type ComponentName, CONTROLLERS } from "../model/component.ts";
import { electsLeader, runsSteadily } from "../model/host.ts";
import { type Lease, leasesIn, type NodeObject, readLeaders, toNodeState } from "../observe/api.ts";
import { isTlsFailure, pendingRequests } from "../observe/serving-requests.ts";
import { describeProblem, PermanentError } from "../problem.ts";
import { type NodeSpec, runsKubelet, withRole } from "../spec/spec.ts";
import { awaitApi } from "./api/await-api.ts";
import { never, none, type Operation, under } from "./operation.ts";
import { type Run, warn } from "./run.ts";
import { assertServing, nodesWith, pendingNodes, withApi } from "./support/cluster.ts";
import { noteWorking } from "./support/note-working.ts";
import { ensure, NotReadyError, type Wait, waitFor } from "./support/wait.ts";
import { verdictOf } from "./verdict.ts";
import { awaitServiceOfMasters, verifyWorkloads } from "./verify-workloads.ts";

export interface Verify {
  /** The run has changed something, so only what happens after its start counts. */
  readonly changed: boolean;
  /** Faults that no step mends, and that the cluster works in spite of. */
  readonly doubts?: readonly string[];
}

// After this long without a heartbeat, Kubernetes itself gives a node up.
const NODE_GRACE = 40_000;

async function verifyEtcd(run: Run): Promise<void> {
  const { pool } = run;
  const names = nodesWith(run, "etcd");
  await Promise.all(
    names.map((name) =>
      waitFor(run, { for: `etcd on ${name} to serve`, seconds: 120, logOf: [name, "etcd"] }, () =>
        assertServing(run, name),
      ),
    ),
  );
  await waitFor(run, { for: "etcd's members to agree", seconds: 60 }, async () => {
    const [revision, members] = await pool.withEtcd(names[0] ?? "", (etcd) =>
      Promise.all([etcd.quorumRead(), etcd.members()]),
    );
    const views = await Promise.all(
      names.map((name) =>
        pool.withEtcd(name, async (etcd) => {
          const status = await etcd.status();
          const hashed = atLeast(status.version, 3, 3) ? await etcd.hash(revision) : undefined;
          if (!hashed) warn(run, `etcd ${status.version} on ${name} cannot hash its data, so that is not compared`);
          return { name, ...status, hash: hashed?.hash, compacted: hashed?.compacted };
        }),
      ),
    );
    const differing = (key: "clusterId" | "compacted" | "hash"): string | undefined =>
      unique(present(views.map((view) => view[key]))).length > 1
        ? views.map((view) => `${view.name} ${view[key]}`).join(", ")
        : undefined;
    const declared = withRole(run.spec, "etcd").length;
    if (differing("clusterId"))
      throw new PermanentError(`The members have different cluster ids: ${differing("clusterId")}.`);
    if (members.length !== declared || members.some(({ learner }) => learner)) {
      throw new PermanentError(
        `etcd's members are ${members.map(({ name, id }) => name || id).join(", ")}, but ${declared} are declared.`,
      );
    }
    ensure(!differing("compacted"), "a compaction is under way");
    if (differing("hash"))
      throw new PermanentError(`The members' data differs at revision ${revision}: ${differing("hash")}.`);
  });
}

/** One that is not the leader is missed only when that goes. */
function verifyStandbys(run: Run): Promise<unknown> {
  const verifyOn = (name: string): Promise<void> => {
    let missing: ComponentName = CONTROLLERS[0];
    const wait: Wait = {
      for: `the scheduler and the controller manager to run on ${name}`,
      seconds: 180,
      get logOf() {
        return [name, missing] as const;
      },
    };
    return waitFor(run, wait, async () => {
      const host = await run.pool.read(name);
      // One that rejects its settings has a process for a moment.
      const stopped = CONTROLLERS.find((component) => host.components[component] && !runsSteadily(host, component, 2));
      missing = stopped ?? missing;
      ensure(!stopped, `${stopped} has no process`);
    });
  };
  return Promise.all(nodesWith(run, "control-plane").map(verifyOn));
}

/** Every `/readyz` can pass while nothing is scheduled. Only a lease that is being renewed shows a controller at work. */
async function verifyControllers(run: Run): Promise<void> {
  const masters = nodesWith(run, "control-plane");
  await Promise.all(
    // Without leader election there is no lease to watch.
    CONTROLLERS.filter((component) => masters.every((name) => electsLeader(run.pool.host(name), component))).map(
      (component) => {
        let first: number | undefined;
        const wait = {
          for: `${component} to renew its lease`,
          seconds: 120,
          logOf: [masters[0] ?? "", component],
        } as const;
        return withApi(run, wait, async (api) => {
          const leader = (await readLeaders(api)).find((one) => one.component === component);
          first ??= leader?.renewedAt ?? 0;
          ensure(
            leader && leader.renewedAt !== first,
            leader ? `${leader.hostname} has not renewed it` : "nobody holds it",
          );
        });
      },
    ),
  );
}

function assertReporting(
  run: Run,
  { name, address }: NodeSpec,
  changed: boolean,
  object?: NodeObject,
  lease?: Lease,
): void {
  const { clockOffset, startedAt, components } = run.pool.host(name);
  const since = Math.max(startedAt.kubelet ?? 0, run.startedAt + clockOffset - (changed ? 0 : NODE_GRACE));
  ensure(object, "it has no Node");
  // Before Leases the heartbeat was in the Node's status, in whole seconds.
  const heartbeat =
    lease?.spec?.renewTime ?? object.status?.conditions?.find(({ type }) => type === "Ready")?.lastHeartbeatTime;
  ensure(Date.parse(heartbeat ?? "") + 1000 >= since, "it has sent no heartbeat since the repair");
  const { ready, addresses } = toNodeState(object);
  ensure(ready, "its Node is not Ready");
  // The plan has left no other address in --node-ip than one behind NAT.
  const pinned = addressesIn(components.kubelet?.flags["node-ip"] ?? "").find((one) => isIPv6(one) === isIPv6(address));
  const isRight = addresses.some((one) => one === address || one === pinned);
  ensure(isRight, `its Node has the address ${addresses.join(", ")}, not ${address}`);
}

function byName<T extends KubeObject>(objects: readonly T[]): Map<string, T> {
  return new Map(objects.map((object) => [object.metadata.name, object]));
}

/** Two lists serve all kubelets, so that waiting for hundreds does not swamp an API server that has just started. */
function verifyKubelets(run: Run, kubelets: readonly NodeSpec[], changed: boolean): Promise<void> {
  const unverified = new Set(kubelets);
  const announced = new Set<string>();
  const first = (): string => [...unverified][0]?.name ?? "";
  const wait: Wait = {
    seconds: 180,
    get for() {
      return `the kubelet on ${first()}${unverified.size > 1 ? ` and ${unverified.size - 1} more` : ""} to report`;
    },
    get logOf() {
      return [first(), "kubelet"] as const;
    },
  };
  return withApi(run, wait, async (api) => {
    const [objects, leases] = await Promise.all([
      api.list<NodeObject>("/api/v1/nodes").then(byName),
      api.list<Lease>(leasesIn("kube-node-lease")).then(byName),
    ]);
    let requests: Promise<ServingRequest[]> | undefined;
    await forAll([...unverified], async (node) => {
      assertReporting(run, node, changed, objects.get(node.name), leases.get(node.name));
      await api.call("GET", `${nodePath(node.name)}/proxy/healthz`, { seconds: 3 }).catch(async (error: unknown) => {
        if (!isTlsFailure(error)) throw error;
        requests ??= api.version().then((version) => pendingRequests(api, version));
        const own = (await requests).filter((request) => request.node === node.name);
        const reason = `its request for a serving certificate is pending; check it, then run \`${approvalCommand(own)}\``;
        if (own.length === 0) throw error;
        if (!announced.has(reason)) run.say(`  ${node.name}: ${reason}`);
        announced.add(reason);
        throw new NotReadyError(reason);
      });
      unverified.delete(node);
    });
  });
}

function verifyNoOldAddress(run: Run): void {
  const { ledger, spec, pool } = run;
  const before = newestLedger(spec, run.observed.hosts);
  for (const { name } of spec.nodes.filter((node) => !node.absent && run.trusted.includes(node.name))) {
    const wasDue = ({ id }: { id: number }): boolean =>
      before?.moves.find((move) => move.id === id)?.waiting.includes(name) ?? true;
    const map = mapOf((ledger?.moves ?? []).filter((move) => wasDue(move) && !move.waiting.includes(name)));
    const inUse = [...Object.values(map), ...spec.nodes.flatMap((node) => (node.absent ? [] : node.address))];
    const host = pool.host(name);
    for (const { path } of managedFilesOn(host, host.layout, ledger?.cluster ?? "")) {
      const content = host.files[path]?.content ?? "";
      const old =
        content.includes("\0") || isSharedKubeconfig(host, path, ledger?.cluster ?? "")
          ? []
          : addressesIn(content).filter((address) => address in map && !inUse.includes(address));
      ensure(old.length === 0, `${name}: ${path} still holds ${unique(old).join(", ")}.`);
    }
  }
}

function verifyNoEmptyFile({ spec, trusted, pool }: Run): void {
  for (const { name } of spec.nodes.filter((node) => !node.absent && trusted.includes(node.name))) {
    const host = pool.host(name);
    const empty = emptyFilesOn(host, host.layout);
    ensure(empty.length === 0, `${name}: ${describeEmpty(empty)}`);
  }
}

function listNodes(run: Run): Promise<{ nodes: NodeState[]; server: string }> {
  return withApi(run, { for: "the list of Nodes", seconds: 60 }, async (api, server) => ({
    nodes: (await api.list<NodeObject>("/api/v1/nodes")).map(toNodeState),
    server,
  }));
}

/** Ready is not healthy: a repair is done when the cluster is seen to work. */
export const verify: Operation<Verify> = {
  name: "verify",
  describe: () => under("ClusterHealth", "prove that the cluster works"),
  permissions: none,
  needsBackup: never,
  downtime: none,
  files: none,
  async run(run, { changed, doubts: known = [] }) {
    const kubelets = run.spec.nodes.filter((node) => runsKubelet(node) && run.trusted.includes(node.name));
    await Promise.all([verifyEtcd(run), ...nodesWith(run, "control-plane").map((node) => awaitApi.run(run, { node }))]);
    await Promise.all([
      verifyControllers(run),
      verifyStandbys(run),
      verifyKubelets(run, kubelets, changed),
      awaitServiceOfMasters(run),
    ]);
    verifyNoOldAddress(run);
    verifyNoEmptyFile(run);
    const cores = unique([...nodesWith(run, "etcd"), ...nodesWith(run, "control-plane")]).map((name) =>
      run.pool.host(name),
    );
    const { failures, unchecked } = await verifyWorkloads(run, changed);
    const { nodes, server } = await listNodes(run);
    const doubts = [
      ...describeDisagreements(disagreementsAmong(cores)),
      ...known,
      ...present([...failures, whyUnschedulable(run.spec, nodes)]).map(({ found }) => found),
    ];
    const isUnknown = unchecked.some(({ failed }) => failed);
    run.health = doubts.length > 0 ? "unsound" : isUnknown ? "unknown" : undefined;
    const seen = { nodes, server: failures.length === 0 && !isUnknown ? server : undefined };
    for (const warning of run.ledger ? await noteWorking(run.pool, run.trusted, run.ledger, seen) : [])
      warn(run, describeProblem(warning));
    for (const check of unchecked) warn(run, `not checked: ${describeProblem(check)}`);
    run.verdict = verdictOf(run.spec, doubts, isUnknown, pendingNodes(run));
    run.say(run.verdict);
  },
};
