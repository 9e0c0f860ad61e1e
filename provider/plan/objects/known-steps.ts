import { describeMap } from "../../formats/address.ts";
import type { ApiObject } from "../../formats/objects/kinds.ts";
import { describeMount, type StaleMount, staleMounts } from "../../formats/objects/mounts.ts";
import type { Problem } from "../../problem.ts";
import type { SweepFacts } from "../../survey/sweep/facts.ts";
import { mapOf } from "../situation/pending.ts";
import type { Situation } from "../situation/situation.ts";
import { step, type Step } from "../step.ts";
import { hasFollowed, updatesOf } from "./follow.ts";
import { abandonedAddresses, followingOf } from "./moves.ts";

const NOTHING = { known: [], recreating: false, searched: [] };

/** What is in the API, unless that cannot be known before the repair. */
export function objectsSeen({ facts, course }: Situation): SweepFacts["objects"] {
  if (!facts.api || course.refound) return undefined;
  return facts.sweep ? facts.sweep.objects : NOTHING;
}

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

function mountsOf(situation: Situation): StaleMount[] {
  const { known, searched } = objectsSeen(situation) ?? NOTHING;
  const following = followingOf(situation);
  const volumes: ApiObject[] = known.filter(({ kind }) => kind === "PersistentVolume");
  const due = following ? updatesOf(volumes, following).map(({ before }) => before) : [];
  return staleMounts([...volumes, ...searched], Object.keys(abandonedAddresses(situation)), due);
}

export function restartStep(situation: Situation): Step[] {
  if (!situation.spec.restartPods) return [];
  const pods = mountsOf(situation).filter(({ restartable }) => restartable);
  const blind = !objectsSeen(situation) && Object.keys(mapOf(followingOf(situation)?.moves ?? [])).length > 0;
  const action = { kind: "restart-pods", addresses: Object.keys(abandonedAddresses(situation)) } as const;
  const text = `${blind ? "once the API answers, " : ""}restart the pods that mount an old address`;
  return blind || pods.length > 0 ? [step(action, "ClusterHealth", text, pods.map(describeMount))] : [];
}

/** One problem with a line for each item, or none if there are none. */
export function listProblem(heading: string, items: readonly string[], remedy: string): Problem[] {
  return items.length > 0 ? [{ found: `${[heading, ...items].join("\n    ")}\n   `, remedy }] : [];
}

/** The pods that stay as they are, and what mends them. */
export function mountProblems(mounts: readonly StaleMount[], restartPods: boolean): Problem[] {
  const problem = (restartable: boolean, remedy: string): Problem[] =>
    listProblem(
      "These pods still mount an old address:",
      mounts.filter((one) => one.restartable === restartable).map(describeMount),
      remedy,
    );
  return [
    ...(restartPods ? [] : problem(true, "Restart them, or set kubemend:restartPods: true.")),
    ...problem(
      false,
      "A restart would not bring them back with the new one. Make them again, or rewrite their workloads.",
    ),
  ];
}

export function mountWarnings(situation: Situation): Problem[] {
  return mountProblems(mountsOf(situation), situation.spec.restartPods);
}
