import { defineEtcdTool, runtimeOf } from "../clients/etcd-tools.ts";
import { sh } from "../clients/shell.ts";
import type { StepOf } from "../plan/step.ts";
import type { Run } from "../run/context.ts";
import { templateFacts } from "../run/render.ts";
import { ensure } from "../run/wait.ts";
import { WIDEN_PATH } from "../survey/probe.ts";
import { openSnapshot } from "../survey/snapshot.ts";
import { sendSnapshot } from "./back-up.ts";
import { saveSurvivorDatabase } from "./survivor-database.ts";

// How far the new revision lies beyond the last that a client can have seen.
const REVISION_BUMP = 1_000_000_000;

/** An earlier restore may have taken the cluster far beyond the snapshot. Without any data, only their number tells. */
function revisionSeen({ facts, ledger }: Run): number {
  const known = Object.values(facts.members).map(({ status, compacted }) => status?.revision ?? compacted ?? 0);
  const earlier = (ledger?.retired.length ?? 0) + (ledger?.restores.filter(({ finished }) => finished).length ?? 0);
  return Math.max(0, ...known) || earlier * REVISION_BUMP;
}

export function workFolder(run: Run): string {
  return `${run.folder}/work`;
}

export async function prepareData(run: Run, step: StepOf<"prepare-data">): Promise<void> {
  const { node, name, peerUrl } = step;
  const work = workFolder(run);
  const template = templateFacts(run, step.template);
  const { etcd, kubelet } = template.components;
  ensure(etcd?.dataDir, `${template.name} has no etcd.`);
  if (step.from === "snapshot" && run.spec.restore) {
    const { chunks } = await openSnapshot(run.fleet, run.spec.restore);
    const hash = await sendSnapshot(run, node, `${work}/snapshot.db`, chunks);
    ensure(hash === run.facts.snapshot?.hash, "The snapshot has changed since it was checked.");
  }
  const connection = run.fleet.connection(node);
  const setUp = sh`
    ${WIDEN_PATH}
    umask 077; mkdir -p ${work}
    ${defineEtcdTool(etcd, runtimeOf(kubelet?.flags ?? {}, template), work)}`;
  if (step.from === "survivor") {
    await saveSurvivorDatabase(connection, { dataDir: etcd.dataDir, work, name: `kubemend-${run.id}`, setUp });
  }
  // A new token gives a new cluster id, so a member that returns with old data is refused and can be told.
  const output = await connection.run(
    sh`
      ${setUp}
      program=etcdutl; tool etcdutl version >/dev/null 2>&1 </dev/null || program=etcdctl
      bump=; if tool $program snapshot restore --help 2>&1 </dev/null | grep -q bump-revision; then
        own=$(tool $program snapshot status ${`${work}/snapshot.db`} -w json </dev/null | sed -n 's/.*"revision":\([0-9]*\).*/\1/p')
        seen=${revisionSeen(run)}; margin=${REVISION_BUMP}
        bump="--mark-compacted --bump-revision $((seen > \${own:-0} ? seen - \${own:-0} + margin : margin))"; echo bumped
      fi
      tool $program snapshot restore ${`${work}/snapshot.db`} --data-dir ${`${work}/restored`} $bump \
        ${step.from === "survivor" ? ["--skip-hash-check"] : []} --name ${name} --initial-cluster ${`${name}=${peerUrl}`} \
        --initial-advertise-peer-urls ${peerUrl} --initial-cluster-token ${`kubemend-${run.id}`} >&2 </dev/null`,
    { slow: true },
  );
  if (!output.includes("bumped")) {
    run.say(
      "  warning: this etcd cannot bump a revision. Kubernetes' own parts restart; restart other controllers yourself.",
    );
  }
}
