import { hostsOfNodes } from "../../analyze/distro.ts";
import { newestAuthority } from "../../analyze/host/certificates.ts";
import { describeMap } from "../../formats/address.ts";
import { type Ledger, LEDGER_FILE, RUNS_FOLDER } from "../../formats/ledger.ts";
import { sh } from "../../formats/shell.ts";
import { MEBIBYTE } from "../../limits.ts";
import type { ResourceId } from "../../model/resources.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { isControlPlaneOrEtcd } from "../../spec/spec.ts";
import { saveJson } from "../files/write.ts";
import { never, none, type Operation, under } from "../operation.ts";
import { toChange, toRemove } from "../permission.ts";
import type { Run } from "../run.ts";
import { pruneRuns } from "../support/prune.ts";

export interface SaveLedger {
  readonly ledger: Ledger;
  readonly owner: ResourceId;
  /** Completes "note on every host …". */
  readonly purpose: string;
}

export const TO_NOTE_NODES = toChange("note the nodes in the ledger", { ledger: true });

/** Members that joined in this run got their ids after the plan was made. */
function withNewMembers({ pool, observed }: Run, ledger: Ledger): Ledger {
  const nodes = Object.entries(ledger.nodes).map(([name, node]) => {
    const id = pool.hosts[name]?.etcdData?.memberId;
    const isNew = id && id !== observed.hosts[name]?.etcdData?.memberId && node.roles.includes("etcd");
    return [name, isNew ? { ...node, memberId: id } : node] as const;
  });
  return { ...ledger, nodes: Object.fromEntries(nodes) };
}

function asStored({ pool, observed }: Run, ledger: Ledger): Ledger {
  const hosts = [...Object.values(pool.hosts), ...(observed.snapshot?.hosts ?? [])];
  // Where a restore has brought the CA to hosts that were all blank, the plan did not know it.
  const clusterKey = ledger.cluster || (hostsOfNodes(pool.spec, pool).find((host) => host.cluster)?.cluster ?? "");
  return { ...ledger, cluster: newestAuthority(clusterKey, hosts)?.fingerprint256 ?? clusterKey, clusterKey };
}

export const saveLedger: Operation<SaveLedger> = {
  name: "save-ledger",
  describe: ({ owner, purpose }) => under(owner, `note on every host ${purpose}`),
  permissions: ({ ledger: { moves, restores } }) => [
    TO_NOTE_NODES,
    ...moves
      .filter(({ finished, map, endpoint }) => !finished && (endpoint ?? Object.keys(map).length))
      .map(({ map, endpoint }) =>
        toChange(`move ${describeMap(map)} ${endpoint?.to ?? ""}`.trim(), { move: map, endpoint: endpoint?.to }),
      ),
    ...restores
      .filter(({ finished }) => !finished)
      .map(({ source, hash }) => toRemove(`restore ${source}`, { restore: source, hash })),
  ],
  needsBackup: never,
  downtime: none,
  files: none,
  async run(run, step) {
    const ledger = withNewMembers(run, step.ledger);
    // An open repair may still be rolled back through its old runs.
    const isSettled = run.ledger && ledger.moves.every(({ finished }) => finished);
    const pruning = isSettled ? pruneRuns(RUNS_FOLDER, Date.now(), run.spec.restore?.run) : sh``;
    const script = sh`${[CHANGE_LOCK, saveJson(LEDGER_FILE, asStored(run, ledger)), pruning]}`;
    // A worker whose disk is full would stop every other repair.
    const isFull = (name: string): boolean =>
      (run.pool.hosts[name]?.freeBytes ?? MEBIBYTE) < MEBIBYTE &&
      !run.spec.nodes.some((node) => node.name === name && isControlPlaneOrEtcd(node));
    await run.pool.runOn(
      run.trusted.filter((name) => !isFull(name)),
      script,
    );
    run.ledger = ledger;
  },
};
