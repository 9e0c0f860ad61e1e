import { defineEtcdTool, runtimeOf } from "../clients/etcd-tools.ts";
import { type Script, sh } from "../clients/shell.ts";
import type { StepOf } from "../plan/step.ts";
import type { Run } from "../run/context.ts";
import { templateFacts } from "../run/render.ts";
import { ensure } from "../run/wait.ts";
import { WIDEN_PATH } from "../survey/probe.ts";
import { openSnapshot } from "../survey/snapshot.ts";
import { sendSnapshot } from "./back-up.ts";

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

/**
 * The database file alone trails the log, so a forced cluster of one runs on a copy until it has applied the rest.
 * The flag never touches the real data or its settings, and the copy listens on sockets in its own folder only.
 */
function applyLog(work: string, dataDir: string, name: string): Script {
  const log = `${work}/etcd.log`;
  return sh`
    mkdir -p ${`${work}/copy`}; cp -a ${`${dataDir}/member`} ${`${work}/copy`}
    tool etcd --name ${name} --data-dir ${`${work}/copy`} --force-new-cluster --listen-peer-urls unix://peer:0 \
      --listen-client-urls unix://client:0 --advertise-client-urls unix://client:0 >${log} 2>&1 </dev/null &
    runner=$!
    end_copy() {
      for file in $(grep -lx etcd /proc/[0-9]*/comm 2>/dev/null); do
        process=\${file%/comm}
        ! grep -qaF -e ${name} "$process/cmdline" 2>/dev/null || kill "\${process#/proc/}"
      done
      wait $runner || true
    }
    tries=0
    until grep -q 'ready to serve client requests' ${log}; do
      tries=$((tries + 1))
      if [ $tries -gt 6000 ] || ! kill -0 $runner 2>/dev/null; then end_copy; tail -n 8 ${log} >&2; exit 1; fi
      sleep 0.1
    done
    end_copy
    mv ${`${work}/copy/member/snap/db`} ${`${work}/snapshot.db`}; rm -r ${`${work}/copy`}`;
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
  // A new token gives a new cluster id, so a member that returns with old data is refused and can be told.
  const output = await run.fleet.connection(node).run(
    sh`
      ${WIDEN_PATH}
      umask 077; mkdir -p ${work}
      ${defineEtcdTool(etcd, runtimeOf(kubelet?.flags ?? {}, template), work)}
      ${step.from === "survivor" ? applyLog(work, etcd.dataDir, `kubemend-${run.id}`) : sh``}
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
