import { lossOf, lostAddons, notedAddons } from "../../analyze/workloads/addons.ts";
import { ADDON_NAMES, type AddonName } from "../../formats/objects/kubeadm-addons.ts";
import { atLeast } from "../../formats/version.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { valueIn } from "../../model/workloads.ts";
import { type RestoreAddons, restoreAddons } from "../../operations/api/restore-addons.ts";
import { step } from "../../operations/operation.ts";
import { leftFailing } from "../detecting.ts";
import type { Cause, Detection, Intent } from "../finding.ts";

function restoring(cluster: ClusterState, args: RestoreAddons): Intent[] {
  return [{ want: "steps", phase: "restoreAddons", stages: [[step(cluster, restoreAddons, args)]] }];
}

export const addonMissing: Cause = {
  reason: "AddonMissing",
  manual: {
    sees: "kubeadm's kube-proxy or CoreDNS was deleted, and nothing does its work",
    does: "[makes what is missing again](addons.md)",
  },
  detect(cluster) {
    const { spec, observed, ledger, membershipPlan, distro } = cluster;
    const { addons: noted = {} } = notedAddons(spec, observed.hosts, ledger.cluster) ?? {};
    const workloads = membershipPlan.newCluster ? undefined : observed.workloads;
    const lost = workloads ? lostAddons(workloads) : [];
    const found = lost.map((addon): Detection => {
      const { name, missing } = addon;
      const failing = leftFailing(lossOf(addon));
      // kubeadm prints its add-ons from 1.25.
      if (!(name in noted) && !atLeast(observed.api?.version ?? "", 1, 25)) return failing;
      return { ...failing, wants: restoring(cluster, { names: [name], seen: { missing, isNoted: name in noted } }) };
    });
    // Whether one is needed shows only once the nodes work.
    const mayBeLost = (name: AddonName): boolean =>
      workloads
        ? !valueIn(workloads.traffic)?.isWhole &&
          Boolean(valueIn(workloads.addons)?.some((one) => one.name === name && !one.replacedBy))
        : !observed.api || Boolean(membershipPlan.newCluster);
    const names = ADDON_NAMES.filter(
      (name) => name in noted && mayBeLost(name) && !lost.some((one) => one.name === name),
    );
    if (names.length === 0 || !distro.hasKubeadmAddons) return found;
    const evidence = [{ source: "the API", saw: "whether they are lost cannot be told yet" }];
    return [
      ...found,
      {
        kind: "change",
        isUnconfirmed: true,
        message: "An add-on may have been deleted.",
        evidence,
        wants: restoring(cluster, { names }),
      },
    ];
  },
};
