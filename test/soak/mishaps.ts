import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import type { Lab } from "../lab/lab.ts";
import { waitFor } from "../lab/wait.ts";
import { type Operator, UP } from "../support/operator.ts";
import { expectFailure } from "../support/outcomes.ts";
import { processesOf } from "../support/processes.ts";
import { STACK } from "../support/project.ts";
import { STEPS } from "./incidents.ts";

/** Spoils one `up`, and leaves things so that another can be tried. */
export type Mishap = (lab: Lab, operator: Operator) => Promise<void>;

type Kind = keyof typeof STEPS;

/** Milliseconds after which a long step has changed something in the lab, and is not done yet. */
const INTO_STEP: Partial<Record<Kind, number>> = {
  "update-host": 900,
  "update-peer-urls": 2000,
  "restore-data-dir": 700,
  install: 300,
  "join-member": 1000,
  "await-api": 1000,
  "rewrite-configuration": 150,
  "rewrite-objects": 200,
  verify: 300,
};

const startOf = (kind: Kind) => new RegExp(`\\[\\d+/\\d+, [\\d.]+ s\\] ${STEPS[kind]}`);
const endOf = (kind: Kind) =>
  new RegExp(`\\[(\\d+)/\\d+, [\\d.]+ s\\] ${STEPS[kind]}[^]*(\\[(?!\\1/)\\d+/|The cluster works)`);

/** Runs `up`, and does something once it has printed a certain line. */
async function upUntil(operator: Operator, line: RegExp, act: (kill: () => void) => Promise<unknown>) {
  let acting: Promise<unknown> | undefined;
  const watch = (output: string, kill: () => void) => void (line.test(output) && (acting ??= act(kill)));
  const result = await operator.try.run(UP, { watch });
  expect(acting, `up never printed ${line}`).toBeDefined();
  await acting;
  return result;
}

export function kill(
  kind: Kind,
  when: "within" | "after",
  { provider, state }: { provider: boolean; state: boolean },
  known: Kind[],
): Mishap {
  return async (_, operator) => {
    const providers = <T>(use: (pid: string) => T) => processesOf(operator, "dynamic-provider", use);
    const { output } = await upUntil(operator, when === "within" ? startOf(kind) : endOf(kind), async (killPulumi) => {
      if (when === "within") await sleep(INTO_STEP[kind] ?? 60);
      killPulumi();
      if (provider) providers((pid) => process.kill(Number(pid), "SIGKILL"));
    });
    const announced = output.match(/\[\d+\/\d+, .*/g)!;
    const unknown = announced.filter((line) => !known.some((one) => startOf(one).test(line)));
    expect(unknown, "steps of a kind at which this repair is never killed").toEqual([]);
    await waitFor("the provider to end with Pulumi", () => providers(String).length === 0, { seconds: 10 });
    if (state) rmSync(join(operator.folder, "state/.pulumi"), { recursive: true });
    await (state ? operator.pulumi("stack", "init", STACK) : operator.pulumi("cancel", "--yes"));
  };
}

/** The run may finish or stop. Once the fault is over, etcd must have its quorum with no further help. */
function fault(at: Kind, cause: (lab: Lab) => Promise<unknown>, end: (lab: Lab) => Promise<unknown>): Mishap {
  return async (lab, operator) => {
    const result = await upUntil(operator, startOf(at), () => cause(lab));
    if (result.code !== 0) expectFailure(result, /Step \d+ failed/, "run `pulumi up` again");
    await end(lab);
    await waitFor("etcd's quorum", () => lab.liveMember(), { seconds: 90 });
  };
}

const nothing = async () => {};
const STATE = "/var/lib/kubemend";

/** Each befalls the repair of a wiped m3. */
export const FAULTS: Record<string, Mishap> = {
  "the newcomer loses power": fault(
    "join-member",
    (lab) => lab.host("m3").powerOff(),
    (lab) => lab.host("m3").powerOn(),
  ),
  "a survivor loses power": fault("remove-member", (lab) => lab.host("m2").reboot(), nothing),
  "SSH drops": fault(
    "join-member",
    (lab) => Promise.all(lab.hosts.map((host) => host.run("pkill -KILL -f '^sshd: root' || true"))),
    nothing,
  ),
  "a member is partitioned": fault(
    "remove-member",
    async (lab) => {
      await lab.host("m2").isolate();
      await sleep(15_000);
      await lab.heal();
    },
    nothing,
  ),
  "the disk fills": fault(
    "save-ledger",
    (lab) =>
      lab
        .host("m1")
        .run(
          `mkdir -p ${STATE}/runs; mount -t tmpfs -o size=4k full ${STATE}/runs; head -c 4096 /dev/zero >${STATE}/runs/filler || true`,
        ),
    (lab) => lab.host("m1").run(`umount --lazy ${STATE}/runs`),
  ),
  async "a second member dies after the preview"(lab, operator) {
    await operator.preview();
    await lab.host("m2").powerOff();
    expectFailure(await operator.try.up(), "Nothing was changed", "m2");
    await lab.host("m2").powerOn();
    await waitFor("etcd's quorum", () => lab.liveMember(), { seconds: 90 });
  },
};
