import { mapOf } from "../../analyze/addresses/moves.ts";
import { mountsOf } from "../../analyze/objects/mounts.ts";
import { abandonedAddresses, followingOf, objectsSeen } from "../../analyze/objects/moves.ts";
import { hasFollowed, updatesOf } from "../../analyze/objects/rewrite.ts";
import { describeMap } from "../../formats/address.ts";
import { describeMount } from "../../formats/objects/mounts.ts";
import type { Situation } from "../../model/cluster-state.ts";
import { type Step, step } from "../step.ts";

/** Makes the network's and the storage's objects follow. With the API down, this is a rule, not a list. */
export function followStep(situation: Situation): Step[] {
  const following = followingOf(situation);
  if (!following) return [];
  const action = { kind: "follow-objects", ...following } as const;
  const seen = objectsSeen(situation);
  if (!seen) {
    const map = describeMap(mapOf(following.moves));
    const rule = [
      "the settings of kube-proxy, CoreDNS, flannel, Calico and Cilium, whose pods restart",
      ...(map
        ? [
            "Endpoints without a selector, and externalIPs",
            "StorageClasses and PersistentVolumes, made again with their claims kept",
            map,
          ]
        : []),
    ];
    return [step(action, "ClusterHealth", "once the API answers, make its objects follow", rule)];
  }
  const updates = updatesOf(seen.known, following);
  const begun = seen.recreating || seen.known.some((object) => hasFollowed(object, following));
  const details = [...updates.map(({ text }) => text), ...(begun ? ["finish what an interrupted run began"] : [])];
  return details.length > 0 ? [step(action, "ClusterHealth", "make objects in the API follow", details)] : [];
}

export function restartStep(situation: Situation): Step[] {
  if (!situation.spec.restartPods) return [];
  const pods = mountsOf(situation).filter(({ restartable }) => restartable);
  const blind = !objectsSeen(situation) && Object.keys(mapOf(followingOf(situation)?.moves ?? [])).length > 0;
  const action = { kind: "restart-pods", addresses: Object.keys(abandonedAddresses(situation)) } as const;
  const text = `${blind ? "once the API answers, " : ""}restart the pods that mount an old address`;
  return blind || pods.length > 0 ? [step(action, "ClusterHealth", text, pods.map(describeMount))] : [];
}
