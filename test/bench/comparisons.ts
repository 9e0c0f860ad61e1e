import type { Lab } from "../lab/lab.ts";
import { waitFor } from "../lab/wait.ts";
import type { Expected } from "../support/checks.ts";
import { migrateKubeasz, moveEveryHost } from "../support/incidents.ts";
import { expectServing } from "../support/kubeasz.ts";
import { type Operator, UP } from "../support/operator.ts";
import { followAddresses, rejoinMaster } from "./by-hand.ts";
import { followMigration } from "./kubeasz-by-hand.ts";
import type { Timeline } from "./timeline.ts";

export interface Contender {
  name: string;
  /** Causes the fault in a working cluster, off the clock, and returns the repair to time. */
  prepare: (lab: Lab, operator: () => Operator) => Promise<(timeline: Timeline) => Promise<unknown>>;
  expected?: Expected;
}

/** kubemend, from a stack that was up before the fault and has been edited since. */
const kubemend = (fault: (lab: Lab, operator: Operator) => Promise<unknown>, name = "kubemend"): Contender => ({
  name,
  async prepare(lab, newOperator) {
    const operator = newOperator();
    await operator.adopt(lab.hosts);
    await operator.up();
    await fault(lab, operator);
    operator.declareAll();
    return (timeline) => operator.run(UP, { watch: (output) => timeline.follow(output) });
  },
});

const wipeMaster = (lab: Lab) => lab.host("m3").wipe();

/** Returns once the hosts have finished booting, so that the boot is on nobody's clock. */
async function moveAndBoot(lab: Lab) {
  const old = await moveEveryHost(lab);
  for (const master of lab.masters) await waitFor(`${master.name} to boot`, () => master.run("pgrep kube-scheduler"));
  return old;
}

function addWorkers(count: number): Contender {
  const names = Array.from({ length: count }, (_, index) => `w${index + 2}`);
  const add = async (lab: Lab, operator: Operator) => {
    for (const [index, name] of names.entries()) {
      operator.declare(await lab.addHost(name, `198.18.1.${22 + index}`), { roles: ["worker"] });
    }
  };
  return { ...kubemend(add, `adding ${count}`), expected: { nodes: ["m1", "m2", "m3", "w1", ...names] } };
}

/** `measured` may take at most `target` times as long as `baseline`. */
export interface Comparison {
  name: string;
  /** By default, ha. */
  kind?: string;
  target: number;
  /** The masters whose etcd and API server any repair has to start. */
  starts?: string[];
  baseline: Contender;
  measured: Contender;
  /** What both must achieve besides a working cluster. */
  verify?: (lab: Lab) => Promise<unknown>;
}

export const COMPARISONS: Comparison[] = [
  {
    name: "wiped master",
    target: 0.7,
    starts: ["m3"],
    baseline: {
      name: "by hand",
      async prepare(lab) {
        await wipeMaster(lab);
        return () => rejoinMaster(lab, lab.host("m3"), lab.host("m1"));
      },
      expected: { recreated: ["m3"] },
    },
    measured: kubemend(wipeMaster),
  },
  {
    name: "all addresses",
    target: 0.6,
    starts: ["m1", "m2", "m3"],
    baseline: {
      name: "by hand",
      async prepare(lab) {
        const old = await moveAndBoot(lab);
        return () => followAddresses(lab, old);
      },
    },
    measured: kubemend(moveAndBoot),
  },
  { name: "adding workers", target: 2, baseline: addWorkers(1), measured: addWorkers(5) },
  {
    name: "kubeasz migration",
    kind: "kubeasz",
    target: 0.7,
    starts: ["m1"],
    baseline: {
      name: "by hand",
      async prepare(lab) {
        const old = await migrateKubeasz(lab);
        return () => followMigration(lab, old);
      },
    },
    measured: kubemend(migrateKubeasz),
    verify: expectServing,
  },
];
