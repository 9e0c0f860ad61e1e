import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Host } from "../lab/host.ts";
import type { Lab } from "../lab/lab.ts";
import { expectNoneLost, expectWorking, writeData, writeLoad } from "../support/checks.ts";
import type { Operator } from "../support/operator.ts";
import { manage } from "../support/outcomes.ts";
import { type Incident, INCIDENTS, WIPED_MASTER } from "./incidents.ts";
import { FAULTS, kill, type Mishap } from "./mishaps.ts";

export interface Cell {
  name: string;
  sort: "kill" | "fault";
  incident: Incident;
  mishap: Mishap;
}

const KILL_POINTS = INCIDENTS.flatMap((incident) =>
  incident.steps
    .flatMap((kind) => (["within", "after"] as const).map((when) => ({ incident, kind, when })))
    .map((point, index) => ({ ...point, index: index + (incident.shift ?? 0) })),
);

// Who is killed, and whether the state is lost, go through their four combinations out of step with `when`.
export const CELLS: Cell[] = [
  ...KILL_POINTS.map(({ incident, kind, when, index }): Cell => {
    const turn = (index + (index >> 2)) % 4;
    const how = { provider: turn % 2 === 0, state: turn >= 2 };
    const name = `${incident.name}: ${how.provider ? "pulumi and the provider" : "pulumi alone"} killed ${when} ${kind}${how.state ? ", state deleted" : ""}`;
    return { name, sort: "kill", incident, mishap: kill(kind, when, how, incident.steps) };
  }),
  ...Object.entries(FAULTS).map(([name, mishap]): Cell => ({
    name: `${WIPED_MASTER.name}: ${name}`,
    sort: "fault",
    incident: WIPED_MASTER,
    mishap,
  })),
];

const leftoversOn = (host: Host) =>
  host.run(`
    iptables-save | grep kubemend || true
    find /var/lib/kubemend/parked /etc/kubernetes/manifests/*.kubemend /etc/kubernetes/bootstrap-kubelet.conf 2>/dev/null || true
    [ ! -e /var/lib/kubemend/lock ] || flock -n /var/lib/kubemend/lock true || echo locked`);

/** Returns how many writes were acknowledged. None of them is lost, or this throws. */
export async function runCell({ incident, mishap }: Cell, lab: Lab, operator: Operator) {
  const secrets = () => lab.kubectl(["get", "secrets", "-n=kube-system", "-o=name"]);
  // The matrix starts Pulumi some hundred times.
  operator.env.NODE_COMPILE_CACHE = join(lab.folder, "compiled");
  const data = await writeData(lab);
  if (!existsSync(operator.stackFile)) await manage(operator, lab.hosts);
  const before = (await secrets()).split("\n");
  const load = await writeLoad(lab, { pause: 100 });
  const check = await incident.cause(lab, operator);
  await mishap(lab, operator);
  await operator.up();
  load.stop();
  await Promise.all([expectWorking(lab, data), operator.expectSettled(), check?.()]);
  for (const host of lab.hosts) expect(await leftoversOn(host), host.name).toBe("");
  expect((await secrets()).split("\n").filter((name) => !before.includes(name))).toEqual([]);
  const promised = (await load.acknowledged).filter((key) => key.startsWith(load.prefix + (incident.survivor ?? "")));
  return expectNoneLost(lab, { ...load, acknowledged: Promise.resolve(promised) });
}
