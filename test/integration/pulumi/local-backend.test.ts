// What a kill or a power cut can leave in Pulumi's local backend, and the remedies of docs/repairs/interrupted-run.md.
import { copyFileSync, globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { startProject } from "../../../provider/cli/init.ts";
import { attempt } from "../../lab/process.ts";
import { environmentOf, STACK } from "../../support/project.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";

const scratch = scratchFolder();
const URN = `urn:pulumi:${STACK}::kubemend::pulumi:pulumi:Stack::kubemend-${STACK}`;

/** A stack with one resource, saved twice. `backend` may change the URL that a new project gets. */
async function savedStack(backend = (url) => url) {
  const cwd = mkdtempSync(join(scratch, "project-"));
  for (const name of ["BACKEND_URL", "ACCESS_TOKEN"]) vi.stubEnv(`PULUMI_${name}`, "");
  vi.stubEnv("PULUMI_CREDENTIALS_PATH", cwd);
  startProject(cwd);
  const [, url] = /url: (.*)/.exec(readFileSync(join(cwd, "Pulumi.yaml"), "utf8"))!;
  // Pulumi takes `~` from the account, whatever HOME says.
  const env = { ...environmentOf(cwd), PULUMI_BACKEND_URL: backend(url).replace("~", cwd) };
  const pulumi = (...args) => attempt(["pulumi", ...args], { cwd, env });
  const succeed = async (...args) => expect(await pulumi(...args)).toMatchObject({ code: 0 });
  const save = () => succeed("stack", "import", "--file=saved.json");
  const deployment = { resources: [{ urn: URN, type: "pulumi:pulumi:Stack" }] };
  writeFileSync(join(cwd, "saved.json"), JSON.stringify({ version: 3, deployment }));
  await succeed("stack", "init", STACK);
  await save();
  await save();
  return { cwd, pulumi, succeed, save, state: join(cwd, `.pulumi/stacks/kubemend/${STACK}.json`) };
}

async function killedStack() {
  const stack = await savedStack(() => "file://~");
  const locks = join(stack.cwd, ".pulumi/locks/organization/kubemend", STACK);
  mkdirSync(locks, { recursive: true });
  writeFileSync(join(locks, "killed.json"), JSON.stringify({ pid: 1, timestamp: new Date() }));
  expect((await stack.pulumi("stack", "import", "--file=saved.json")).stderr).toContain("currently locked");
  return stack;
}

test("a new project's backend has no .attrs file that a kill could leave empty", async () => {
  const { cwd, state } = await savedStack();
  expect(readFileSync(state, "utf8")).toContain(URN);
  expect(globSync("**/*.attrs", { cwd: join(cwd, ".pulumi") })).toEqual([]);
});

test("the state is whole once an empty .attrs file is deleted", async () => {
  const { pulumi, succeed, save, state } = await killedStack();
  writeFileSync(`${state}.attrs`, "");
  expect((await pulumi("cancel", "--yes")).stderr).toContain("failed to load checkpoint: EOF");
  rmSync(`${state}.attrs`);
  await succeed("cancel", "--yes");
  expect((await pulumi("stack", "export")).stdout).toContain(URN);
  await save();
});

test("an empty state comes back from its .bak file", async () => {
  const { pulumi, succeed, save, state } = await killedStack();
  writeFileSync(state, "");
  expect((await pulumi("stack", "export")).stderr).toContain("unexpected end of JSON input");
  await succeed("cancel", "--yes");
  copyFileSync(`${state}.bak`, state);
  expect((await pulumi("stack", "export")).stdout).toContain(URN);
  await save();
});

test("a stack starts anew once its damaged state and .bak file are gone", async () => {
  const { succeed, save, state } = await killedStack();
  for (const file of [state, `${state}.bak`]) writeFileSync(file, "");
  await succeed("cancel", "--yes");
  for (const file of [state, `${state}.bak`]) rmSync(file);
  await succeed("stack", "init", STACK);
  await save();
});
