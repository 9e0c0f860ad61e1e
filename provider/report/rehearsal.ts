import { mapForFile } from "../analyze/scan/maps.ts";
import { mapAddresses } from "../formats/address.ts";
import { withInterim, withoutInterim } from "../formats/balancer.ts";
import { namesOf } from "../formats/certificate.ts";
import { applyTextChanges } from "../formats/change.ts";
import { hasFlag, setFlag } from "../formats/flags.ts";
import { certificatesHolding } from "../formats/held-addresses.ts";
import { readdress } from "../formats/network/index.ts";
import type { Situation } from "../model/cluster-state.ts";
import type { Plan, Step, StepOf } from "../plan/step.ts";
import { type Draft, Drafts } from "./drafts.ts";
import { effectsOf } from "./tasks/index.ts";

function rehearseSweep({ facts }: Situation, drafts: Drafts, { node, files, maps }: StepOf<"sweep-files">): void {
  for (const { path, aliases } of files) {
    const file = facts.sweep?.hosts?.[node]?.files.find((one) => aliases.includes(one.path));
    const progress = facts.hosts[node]?.progress;
    if (!file || !progress) continue;
    const map = mapForFile(maps, progress, file);
    drafts.rewrite(node, path, (content) => mapAddresses(content, map), file.content);
    const before = certificatesHolding(file.content, map).flatMap(({ certificate }) => namesOf(certificate));
    if (before.length > 0) drafts.open(node, path).signed = { before, after: before.map((name) => map[name] ?? name) };
  }
}

/** The list of members is etcd's own answer to the join. */
function rehearseJoin(drafts: Drafts, { node, copy }: StepOf<"join-member">): void {
  drafts.copy(node, copy.template, copy.files);
  const definition = drafts.template(copy.template)?.components.etcd?.definition ?? [];
  const holder = (flag: string): string | undefined =>
    copy.files.findLast(({ path }) => definition.includes(path) && hasFlag(drafts.open(node, path).after ?? "", flag))
      ?.path;
  const settings = { "initial-cluster": "THE-MEMBERS-AT-THAT-STEP", "initial-cluster-state": "existing" };
  for (const [flag, value] of Object.entries(settings)) {
    const path = holder(flag) ?? holder("initial-advertise-peer-urls");
    if (path) drafts.rewrite(node, path, (content) => setFlag(content, flag, value));
  }
}

function rehearseStep(situation: Situation, drafts: Drafts, step: Step): void {
  const { facts, spec } = situation;
  switch (step.kind) {
    case "edit":
      return drafts.edit(step.node, step.edits);
    case "join-member":
      return rehearseJoin(drafts, step);
    case "install":
      return drafts.copy(step.node, step.copy.template, step.copy.files);
    case "provision": {
      const settings = step.shipment.settings.map((path) => ({ path, changes: [] }));
      return drafts.copy(step.node, { name: step.shipment.from, saved: false }, settings);
    }
    case "update-inventory": {
      const change = (content: string): string => applyTextChanges(content, step.changes);
      return drafts.rewrite(spec.inventory?.host, spec.inventory?.file ?? "", change, facts.inventory?.content);
    }
    case "balance": {
      const change = (content: string): string =>
        step.interim ? withInterim(content, step.interim) : mapAddresses(withoutInterim(content), step.map);
      return step.paths.forEach((path) => drafts.rewrite(step.node, path, change));
    }
    case "drop-address":
    case "stage-network": {
      const files = facts.network?.hosts[step.node]?.files ?? {};
      for (const [path, content] of Object.entries(readdress(files, step.change)))
        drafts.rewrite(step.node, path, () => content, files[path]);
      return;
    }
    case "sweep-files":
      return rehearseSweep(situation, drafts, step);
    case "distro":
      return effectsOf(step).rehearse(situation, drafts, step);
    default:
      return;
  }
}

/** Every file that the plan changes, as it is now and as the last step leaves it. Pure. */
export function rehearse(situation: Situation, plan: Plan): Draft[] {
  const drafts = new Drafts(situation.facts);
  for (const step of plan.stages.flat()) rehearseStep(situation, drafts, step);
  return drafts.all.filter(({ before, after, signed, newKey }) => before !== after || signed || newKey);
}
