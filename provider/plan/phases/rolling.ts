// What works changes one host at a time.
import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
import { hasRecoveryFlags } from "../../analyze/files/recovery-flags.ts";
import { mayRestartOne } from "../../analyze/quorum.ts";
import { MASTER_PARTS, type Part } from "../../model/component.ts";
import type { Site } from "../../model/host.ts";
import { awaitApi } from "../../operations/api/await-api.ts";
import { restartsService } from "../../operations/host/update-host.ts";
import { type Stage, step } from "../../operations/operation.ts";
import { peerUrlSteps } from "../member-steps.ts";
import type { Schedule } from "../schedule.ts";

/** Updates working members and masters, and waits for each before the next. The leader goes last. */
function roll(schedule: Schedule, afterJoins: boolean): Stage[] {
  const { cluster, masters, updates } = schedule;
  const { course, facts } = cluster;
  const working = course.kept.length + course.leaving.length + (afterJoins ? course.joining.length : 0);
  const isLeader = ({ node }: Site): number => Number(facts.members[node.name]?.status?.leader ?? false);
  return schedule.sites
    .toSorted((left, right) => isLeader(left) - isLeader(right))
    .flatMap((site): Stage[] => {
      const seat = schedule.memberOn(site);
      // A restart that can wait does so until the joins have made the cluster stronger.
      // A flag that forces a new cluster cannot: at the next start it would evict whoever has joined.
      const cannotWait = hasRecoveryFlags(site.host) || (seat !== undefined && hasStaleUrl(cluster, seat));
      const due = seat ? afterJoins || cannotWait : afterJoins && course.refound?.node === site.node;
      const safe = !seat || mayRestartOne(working + course.off.length, working) || !updates.restartsEtcd(site);
      if (due && !safe) schedule.deferred.add(site.node.name);
      const master = masters.includes(site) && (afterJoins || !schedule.comesLater(site));
      const parts: Part[] = [...(due && safe ? (["etcd"] as const) : []), ...(master ? MASTER_PARTS : [])];
      const update = updates.update(site, parts, { rosters: afterJoins, serving: true });
      const restarts = (name: string): boolean => update.some((one) => restartsService(one, name));
      return [
        update,
        seat && restarts("etcd") ? peerUrlSteps(cluster, [seat]) : [],
        restarts("kube-apiserver") && masters.includes(site) ? [step(cluster, awaitApi, { node: site.node.name })] : [],
      ];
    });
}

export function rollBeforeJoins(schedule: Schedule): Stage[] {
  return schedule.expectsJoins ? roll(schedule, false) : [];
}

export function rollAfterJoins(schedule: Schedule): Stage[] {
  return roll(schedule, true);
}

export function updateHostFiles({ sites, updates }: Schedule): Stage[] {
  return [sites.flatMap((site) => updates.update(site, ["host"], { rosters: true }))];
}

export function updateWorkers({ workers, updates }: Schedule, rosters = true): Stage[] {
  return [
    workers
      .filter(({ host }) => host.components.kubelet)
      .flatMap((site) => updates.update(site, ["kubelet"], { rosters })),
  ];
}
