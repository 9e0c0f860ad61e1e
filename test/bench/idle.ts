// What a preview cannot do without: Pulumi's own work, and a login to each host.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import type { Lab } from "../lab/lab.ts";
import type { Log } from "../support/log.ts";
import { Operator } from "../support/operator.ts";
import { STACK } from "../support/project.ts";

const PROVIDER = `{ create: async () => ({ id: "idle" }), diff: async () => ({ changes: false }) }`;

/** How a program declares a resource that does nothing. */
export const IDLE = {
  usual: `class Idle extends pulumi.dynamic.Resource {
    constructor(name, options) { super(${PROVIDER}, name, {}, options); }
  }`,
  // Spares Pulumi the TypeScript compiler.
  unserialised: `class Idle extends pulumi.CustomResource {
    constructor(name, options) {
      super("pulumi-nodejs:dynamic:Resource", name, { __provider: 'exports.handler = () => (${PROVIDER});' }, options);
    }
  }`,
};

export const resourcesIn = ({ output }: { output: string }) => Number(/(\d+) (unchanged|created)/.exec(output)![1]);

export async function idleProject(lab: Lab, log: Log, declaration: string, resources: number) {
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

/** Eight at a time, as kubemend does. A master connection, so that it goes over the operator's slow link. */
export function logInTo(lab: Lab, operator: Operator, hosts: { address: string }[]) {
  const options = [
    "-oStrictHostKeyChecking=no",
    "-oUserKnownHostsFile=/dev/null",
    "-i",
    lab.identity,
    "-M",
    "-S",
    "none",
  ];
  return pLimit(8).map(hosts, ({ address }) => operator.run(["ssh", ...options, `root@${address}`, "true"]));
}
