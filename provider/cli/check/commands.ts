import { present, uniqueBy } from "../../collections.ts";
import { hostUnreachable } from "../../diagnose/causes/host-unreachable.ts";
import { isRepair } from "../../diagnose/diagnose.ts";
import { faultsAmong } from "../../diagnose/finding.ts";
import { quote } from "../../formats/shell.ts";
import type { Plan } from "../../plan/result.ts";

const STACK_NAME = "prod";

const word = (text: string): string => (/^[\w@%+=:,./-]+$/.test(text) ? text : quote(text));

/** From an empty folder to a repair. None, if all that is wrong is left to a person. */
export function repairCommands(
  plan: Plan,
  logins: readonly string[],
  { identity, acceptHostKeys }: { identity?: string; acceptHostKeys?: boolean },
): string[] {
  const faults = faultsAmong(plan.findings);
  const intents = faults.flatMap(({ wants }) => wants);
  const problems = [...plan.refusals, ...intents.flatMap((intent) => ("problem" in intent ? intent.problem : []))];
  const settings = uniqueBy(present(problems.map(({ setting }) => setting)), ({ key }) => key);
  const hasRepair = faults.some(({ wants, concerns, kind }) => !concerns && wants.some((one) => isRepair(one, kind)));
  const needsStack = plan.stages.flat().some(({ reasons }) => faults.some(({ reason }) => reasons.includes(reason)));
  const isOff = faults.some(({ reason }) => reason === hostUnreachable.reason);
  if (!hasRepair && !needsStack && !isOff && settings.length === 0) return [];
  const flags = [...(identity ? ["--identity", identity] : []), ...(acceptHostKeys ? ["--accept-host-keys"] : [])];
  return [
    ["npx", "kubemend", "adopt", ...logins, ...flags, "--stack", STACK_NAME],
    ...settings.map(({ key, value }) => ["pulumi", "config", "set", `kubemend:${key}`, value]),
    ["pulumi", "up"],
  ].map((words) => words.map(word).join(" "));
}
