import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Lab, startLab } from "../lab/lab.ts";
import { Log } from "../support/log.ts";
import { Operator } from "../support/operator.ts";
import { STACK } from "../support/project.ts";
import { countSsh } from "../support/ssh-count.ts";
import { printRatio, printResult, secondsFor, Timings } from "./figures.ts";

const PROVIDER = `{ create: async () => ({ id: "idle" }), diff: async () => ({ changes: false }) }`;

/** How a program declares a resource that does nothing. */
const IDLE = {
  usual: `class Idle extends pulumi.dynamic.Resource {
    constructor(name, options) { super(${PROVIDER}, name, {}, options); }
  }`,
  // As kubemend does, which spares Pulumi the TypeScript compiler.
  unserialised: `class Idle extends pulumi.CustomResource {
    constructor(name, options) {
      super("pulumi-nodejs:dynamic:Resource", name, { __provider: 'exports.handler = () => (${PROVIDER});' }, options);
    }
  }`,
};

const resourcesIn = ({ output }: { output: string }) => Number(/(\d+) unchanged/.exec(output)![1]);

async function idleProject(lab: Lab, log: Log, declaration: string, resources: number) {
  const operator = new Operator(lab, log);
  // The stack and the component count too.
  const program = `import * as pulumi from "@pulumi/pulumi";
    ${declaration}
    const parent = new pulumi.ComponentResource("idle:index:Group", "group");
    for (let index = 2; index < ${resources}; index++) new Idle("idle" + index, { parent });`;
  writeFileSync(join(operator.folder, "stacks/index.ts"), program);
  await operator.pulumi("stack", "init", STACK);
  await operator.up();
  return operator;
}

export async function benchPreview(runs: number) {
  const log = new Log("bench preview");
  const lab = await startLab("ha");
  try {
    // The balancer is a fifth host, though no Node.
    const operator = new Operator(lab, log);
    await operator.adopt(lab.hosts);
    await operator.up();
    let resources = 0;
    const counts = await countSsh(operator, async () => (resources = resourcesIn(await operator.expectSettled())));
    const contenders = new Map([
      [new Timings("doing nothing"), await idleProject(lab, log, IDLE.usual, resources)],
      [new Timings("doing nothing, unserialised"), await idleProject(lab, log, IDLE.unserialised, resources)],
      [new Timings("kubemend"), operator],
    ]);
    const checks = new Timings("check, given one master");
    for (let run = 1; run <= runs; run++) {
      for (const [timings, one] of contenders) {
        timings.add(await secondsFor(async () => assert.equal(resourcesIn(await one.expectSettled()), resources)));
      }
      checks.add(await secondsFor(async () => assert.equal((await operator.check([lab.host("m1")])).code, 0)));
    }
    const [usual, unserialised, ours] = contenders.keys();
    printRatio("preview", usual, ours, 1.5);
    printRatio("preview", unserialised, ours);
    printRatio("check", ours, checks, 1);
    const most = (key: "logins" | "commands") => Math.max(...lab.hosts.map(({ address }) => counts[address][key]));
    const found = `at most ${most("logins")} login and ${most("commands")} round trips for a host`;
    printResult("reading", found, "1 and 3", most("logins") === 1 && most("commands") <= 3);
  } finally {
    await lab.stop();
  }
}
