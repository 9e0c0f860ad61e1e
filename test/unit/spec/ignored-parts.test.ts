import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { expect, onTestFinished, test, vi } from "vitest";
import { describeProblem } from "../../../provider/problem.ts";
import { clusterArgsFromStack } from "../../../provider/pulumi/cluster.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { ignoredParts } from "../../../provider/spec/stack-file.ts";
import { scratchFolder } from "../support/scratch.ts";

const CONFIG = "config:\n  kubemend:nodes: {a: {address: 10.0.1.1}}\n";
const problemsIn = (text) => ignoredParts("f", text).map(describeProblem);

test.each([
  [`${CONFIG}kubemend:restore: {run: a}\n`, "f, line 3: kubemend:restore stands at the margin"],
  [`\uFEFFkubemend:acceptDataLoss: a\r\n${CONFIG}`, "f, line 1: kubemend:acceptDataLoss stands at the margin"],
  [`${CONFIG}kubemend:restore: a\n`.replaceAll("\n", "\r"), "line 3: kubemend:restore stands"],
  [`${CONFIG}"kubemend:rewrite":\n  - a\n`, "line 3: kubemend:rewrite stands"],
  [`${CONFIG}kubemend:\n  restore: a\n`, "line 3: kubemend stands"],
  [`${CONFIG}  kubemend:\n    restore: a\n`, "line 3: Pulumi does not hand over"],
  [`${CONFIG}---\n${CONFIG}`, "line 3: another YAML document"],
  [`---\n---\n${CONFIG}`, "line 2: another YAML document"],
])("what Pulumi would ignore in %j is an error", (text, said) => {
  expect(problemsIn(text)).toEqual([expect.stringContaining(said)]);
});

test.each([
  "",
  `# kubemend:restore: a\n---\n${CONFIG}...\n`,
  `${CONFIG}---\n# the end\n`,
  `kubemend-login: &a {}\n${CONFIG}`,
])("%j is fine", (text) => expect(problemsIn(text)).toEqual([]));

const project = scratchFolder();

test("the program stops at what Pulumi ignored", () => {
  writeFileSync(join(project, "Pulumi.yaml"), "name: a\n");
  writeFileSync(join(project, `Pulumi.${pulumi.getStack()}.yaml`), `${CONFIG}kubemend:restore: a\n`);
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(project);
  onTestFinished(() => cwd.mockRestore());
  expect(clusterArgsFromStack).toThrow("kubemend:restore stands at the margin");
});

test("the docs' snippets can be pasted", () => {
  const problems = globSync(["README.md", "docs/**/*.md"]).flatMap((page) =>
    [...readFileSync(page, "utf8").matchAll(/^```yaml\n([^]*?)^```/gm)].flatMap(([, text]) => ignoredParts(page, text)),
  );
  expect(problems).toEqual([]);
});

const nodeProblems = (node) =>
  parseDeclaration({ nodes: { a: { address: "10.0.1.1", ...node } } }).problems.map(describeProblem);

test.each(["bad key!", "", "-a", "a/b/c", "/a", "Example.com/a", "a..b/c", "a".repeat(64), "机架"])(
  "%j is no label's key",
  (key) => {
    expect(nodeProblems({ labels: { [key]: "a" } })).toEqual([expect.stringContaining(`labels.${key}: a label's key`)]);
    expect(nodeProblems({ taints: [`${key}=a:NoSchedule`] })).toEqual([expect.stringContaining("is not a taint")]);
  },
);

test.each(["Rack 7", "a/b", "a-", "a\n", "a".repeat(64)])("%j is no label's value", (value) => {
  expect(nodeProblems({ labels: { rack: value } })).toEqual([expect.stringContaining("is no label's value")]);
});

test("labels that Kubernetes takes pass", () => {
  const labels = { "node-role.kubernetes.io/db": "", A_b: "1.10", ["k".repeat(63)]: "v".repeat(63) };
  expect(nodeProblems({ labels })).toEqual([]);
});
