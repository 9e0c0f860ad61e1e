import { readFileSync, writeFileSync } from "node:fs";
import { afterAll, expect, test, vi } from "vitest";
import { StackFile } from "../../../../provider/cli/adopt/stack-file.ts";
import { readSettings, selectStack, setSecret, stackFilePath } from "../../../../provider/cli/stack.ts";
import { environmentOf, prepareProject, STACK } from "../../../support/project.ts";
import { scratchFolder } from "../../support/scratch.ts";

const project = scratchFolder();
afterAll(() => vi.unstubAllEnvs());

test("passwords become secrets through the real Pulumi, and come back as typed", { timeout: 120_000 }, async () => {
  prepareProject(project);
  for (const [name, value] of Object.entries(environmentOf(project))) vi.stubEnv(name, value);
  await selectStack(project, STACK);
  const path = stackFilePath(project, STACK);
  const nodes = `  # The owner's note.\n  kubemend:nodes:\n    a.example.com: {address: 10.0.1.1, labels: {version: "1.10"}}\n`;
  writeFileSync(path, `${readFileSync(path, "utf8")}config:\n${nodes}`);
  const awkward = ` --"hunter2' #密码 `;

  const file = new StackFile(path);
  file.setAccess(["kubemend:ssh"], { user: "ops", password: "123456" });
  file.setAccess(["kubemend:nodes", "a.example.com", "ssh"], { sudoPassword: awkward });
  file.nameSchema("../schema.json");
  file.nameSchema("../other.json");
  await file.save((key, value) => setSecret(project, STACK, key, value));

  expect(await readSettings(project, STACK)).toEqual({
    ssh: { user: "ops", password: "123456" },
    nodes: { "a.example.com": { address: "10.0.1.1", labels: { version: "1.10" }, ssh: { sudoPassword: awkward } } },
  });
  expect(readFileSync(path, "utf8")).toContain("# The owner's note.");
  expect(readFileSync(path, "utf8").match(/^# yaml-lang.*/gm)).toEqual([
    "# yaml-language-server: $schema=../schema.json",
  ]);
  expect(readFileSync(path, "utf8")).not.toMatch(/123456|hunter2/);
});
