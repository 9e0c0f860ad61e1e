import { setTimeout as sleep } from "node:timers/promises";
import type { Lab } from "../lab/lab.ts";
import type { Incident, Planted } from "./draw.ts";
import type { Scene } from "./faults.ts";
import { foldersOf } from "./set-ups.ts";

/** As long as an operator takes to get to a terminal. By then, what is going to crash has crashed. */
export const awaitOperator = () => sleep(15_000);

export const sceneOf = (lab: Lab, { setUp }: Incident, { host = "m1" }: Planted): Scene => ({
  lab,
  host: lab.host(host),
  ...foldersOf(setUp),
});

async function act(lab: Lab, incident: Incident, when: "beforeFirstBoot" | "whileWorking" | "whileOff" | "afterBoot") {
  for (const one of incident.planted) await one.fault[when]?.(sceneOf(lab, incident, one));
}

/** Takes a lab that is off, and leaves a cluster that works. */
export async function bootAsSetUp(lab: Lab, incident: Incident) {
  const { onHosts, onMembers } = incident.setUp;
  for (const { name, member } of lab.kind.hosts) {
    await onHosts?.(lab.host(name));
    if (member) await onMembers?.(lab.host(name));
  }
  await act(lab, incident, "beforeFirstBoot");
  const booted = new Date();
  await lab.powerOnAll();
  await lab.waitUntilWorking(booted);
}

/** Only the hosts that a fault needs to be off lose their power. */
export async function plant(lab: Lab, incident: Incident) {
  const { planted } = incident;
  await act(lab, incident, "whileWorking");

  const moves = planted.map((one) => one.fault.addresses?.(sceneOf(lab, incident, one)));
  const addresses: Record<string, string> = Object.assign({}, ...moves);
  const goesOff = (name: string) =>
    name in addresses ||
    planted.some(({ fault, host = name }) => host === name && (fault.reboots || fault.whileOff || fault.reinstalls));
  const off = lab.hosts.filter(({ name }) => goesOff(name));
  await Promise.all(off.map((host) => host.powerOff()));
  await act(lab, incident, "whileOff");

  const isReinstalled = (name: string) => planted.some(({ fault, host }) => host === name && fault.reinstalls);
  await Promise.all(off.map((host) => host[isReinstalled(host.name) ? "wipe" : "powerOn"](addresses[host.name])));
  await act(lab, incident, "afterBoot");
  await awaitOperator();
}
