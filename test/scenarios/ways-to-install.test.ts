import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import { BUILT_IN_DATA } from "../lab/data.ts";
import { writeTree } from "../lab/files.ts";
import type { Lab } from "../lab/lab.ts";
import { CHECKOUT } from "../lab/paths.ts";
import { install, installWithPnpm, pack } from "../support/installation.ts";
import type { Log } from "../support/log.ts";
import { Operator } from "../support/operator.ts";
import { expectFailure, expectRepair, expectSaid, MASTER, WORKER } from "../support/outcomes.ts";
import { scenario } from "../support/scenario.ts";
import { answerOnTerminal } from "../support/terminal.ts";

const scratch = mkdtempSync(join(tmpdir(), "kubemend-ways-"));
const [INSTALLED, WITH_PNPM, LINKED] = ["installed", "pnpm", "linked"].map((name) => join(scratch, name));
const SERIES = { kind: "lone", series: "ways" };
const SDK = `@pulumi/pulumi@${JSON.parse(readFileSync(join(CHECKOUT, "node_modules/@pulumi/pulumi/package.json"), "utf8")).version}`;

beforeAll(async () => {
  const packed = join(scratch, "packed");
  const tarball = await pack(packed);
  await Promise.all([
    install(tarball, INSTALLED),
    install(packed, LINKED, SDK),
    installWithPnpm(tarball, WITH_PNPM, SDK),
  ]);
}, 600_000);
afterAll(() => rmSync(scratch, { recursive: true }), 120_000);

const project = (runtime: string) => `name: theirs\nruntime: ${runtime}\nstackConfigDir: stacks\n`;
const PLAIN = project("{name: nodejs, options: {typescript: false}}");

/** `home` is the folder whose node_modules the project uses. */
async function operatorIn(lab: Lab, log: Log, home: string, name: string, files: Record<string, string>) {
  const folder = join(home, name);
  await writeTree(folder, { "home/.keep": "", "state/.keep": "", "stacks/.keep": "", ...files });
  const operator = new Operator(lab, log, { folder });
  operator.env.PATH = `${home}/node_modules/.bin:${operator.env.PATH}`;
  return operator;
}

async function expectPreview(lab: Lab, operator: Operator) {
  await operator.adopt(lab.hosts);
  expectSaid(await operator.preview(), "The cluster is healthy", /EtcdMember cluster-m1 create/);
}

// The last line is an error unless the types were found.
const TYPESCRIPT = `
import * as pulumi from "@pulumi/pulumi";
import { Cluster, clusterArgsFromStack, EtcdMember } from "kubemend";
const cluster = new Cluster("cluster", clusterArgsFromStack());
const member: EtcdMember = cluster.etcdMembers.m1;
export const memberId: pulumi.Output<string | undefined> = member.memberId;
export const isTyped: 0 extends 1 & typeof member.memberId ? never : true = true;`;

const OLD_TEMPLATE = {
  strict: true,
  target: "es2016",
  module: "commonjs",
  moduleResolution: "node",
  skipLibCheck: true,
};

scenario(
  "a TypeScript project from an older template, with Pulumi's own compiler, repairs a cluster",
  SERIES,
  async ({ lab, log }) => {
    const operator = await operatorIn(lab, log, INSTALLED, "old-typescript", {
      "Pulumi.yaml": project("nodejs"),
      "package.json": JSON.stringify({ name: "theirs", main: "index.ts" }),
      "tsconfig.json": JSON.stringify({ compilerOptions: OLD_TEMPLATE, files: ["index.ts"] }),
      "index.ts": TYPESCRIPT,
    });
    await expectPreview(lab, operator);
    await operator.run([process.execPath, join(CHECKOUT, "node_modules/typescript/bin/tsc"), "--noEmit"]);
    await lab.host("w1").reboot("198.18.3.27");
    operator.declare("w1");
    expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), /memberId *: "[\da-f]{8,}"/);
  },
);

scenario("a CommonJS program in a project with a Pulumi.yml previews", SERIES, async ({ lab, log }) => {
  const operator = await operatorIn(lab, log, INSTALLED, "commonjs", {
    "Pulumi.yml": PLAIN,
    "package.json": JSON.stringify({ name: "theirs", type: "commonjs", main: "index.js" }),
    "index.js": `const { Cluster, clusterArgsFromStack } = require("kubemend");\nnew Cluster("cluster", clusterArgsFromStack());`,
  });
  await expectPreview(lab, operator);
  expect(readdirSync(join(operator.folder, "stacks"))).toContain("Pulumi.lab.yml");
});

for (const [way, folder] of Object.entries({ "with pnpm": WITH_PNPM, "as a link": LINKED })) {
  scenario(`installed ${way}, it previews and runs`, SERIES, async ({ lab, log }) => {
    const operator = await operatorIn(lab, log, folder, ".", {});
    await operator.kubemend("init");
    await expectPreview(lab, operator);
    operator.edit((config) => (config["kubemend:nodes"].w1.labels = { installed: way.replaceAll(" ", "-") }));
    expectSaid(await operator.up(), "label installed=", "The cluster works.");
  });
}

const INLINE = `
import { automation } from "@pulumi/pulumi";
import { Cluster } from "kubemend";
const args = JSON.parse(process.argv[2]);
const program = async () => ({ health: new Cluster("inline", args).health });
const stack = await automation.LocalWorkspace.createOrSelectStack({ projectName: "theirs", stackName: "lab", program }, { workDir: "work" });
console.log((await stack.preview().catch((error) => (console.log(error.message), process.exit(3)))).stdout);
console.log("health:", (await stack.up()).outputs.health.value);`;

scenario(
  "an inline program of the Automation API previews and runs, and ends when it is refused",
  SERIES,
  async ({ lab, log }) => {
    const operator = await operatorIn(lab, log, INSTALLED, "inline", {
      "package.json": "{}",
      "run.mjs": INLINE,
      "work/.keep": "",
    });
    cpSync(lab.identity, join(operator.folder, "key"));
    const node = (name: string, role: object) => ({
      address: lab.host(name).address,
      hostKey: lab.host(name).hostKey(),
      ...role,
    });
    const args = {
      ssh: { user: "root", privateKeyPath: "key" },
      nodes: { m1: node("m1", MASTER), w1: node("w1", { ...WORKER, labels: { rack: "inline" } }) },
    };
    expectSaid(await operator.run(["node", "run.mjs", JSON.stringify(args)]), "label rack=inline", "health: healthy");
    const refused = await operator.try.run([
      "timeout",
      "90",
      "node",
      "run.mjs",
      JSON.stringify({ ...args, endpiont: "x" }),
    ]);
    expect(refused.code, refused.output).toBe(3);
    expectSaid(refused, "Did you mean endpoint");
  },
);

scenario(
  "a passphrase that is typed serves the preview and `status`, and is not shown",
  SERIES,
  async ({ lab, operator }) => {
    await operator.adopt(lab.hosts);
    await operator.run(["pulumi", "config", "set", "--secret", "kubemend:backupPassphrase"], { input: "a secret" });
    const passphrase = operator.env.PULUMI_CONFIG_PASSPHRASE!;
    operator.env.PULUMI_CONFIG_PASSPHRASE = undefined;
    for (const command of ["pulumi preview", "kubemend status"]) {
      const typed = await answerOnTerminal(operator, command, /passphrase[^]*:\s*$/, `${passphrase}\r`);
      expect(typed.code, typed.output).toBe(0);
      expectSaid(typed, /passphrase/, "The cluster is healthy");
      expect(typed.output).not.toContain(passphrase);
    }
    expectFailure(await operator.try.kubemend("status"), "PULUMI_CONFIG_PASSPHRASE");
  },
);
