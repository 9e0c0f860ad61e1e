import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { attempt } from "../../lab/process.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";

vi.setConfig({ testTimeout: 60_000 });
const scratch = scratchFolder();

function folderWith(files = {}) {
  const cwd = mkdtempSync(join(scratch, "project-"));
  for (const [path, content] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), content);
  }
  return {
    kubemend: (...args) => attempt(["kubemend", ...args], { cwd }),
    read: (path) => readFileSync(join(cwd, path), "utf8"),
    list: () => readdirSync(cwd),
  };
}

describe("init", () => {
  test("makes a project, and a second time keeps every file", async () => {
    const { kubemend, read } = folderWith();
    expect((await kubemend("init")).stdout).toMatch(/Next:\n {2}npm install[^]*kubemend adopt/);
    expect(read("Pulumi.yaml")).toContain("main: stacks/index.ts");
    expect(read("stacks/index.ts")).toContain("new Cluster(");
    expect(JSON.parse(read("package.json")).type).toBe("module");
    expect(read(".vscode/settings.json")).toContain("./node_modules/kubemend/stacks/kubemend.schema.json");
    expect(await kubemend("init")).toMatchObject({ code: 0, stdout: expect.not.stringContaining("Wrote") });
  });

  test("adds the type to a package.json that governs no code", async () => {
    const { kubemend, read } = folderWith({ "package.json": '{\n\t"name": "a"\n}\n', ".gitignore": "mine\n" });
    await kubemend("init");
    expect([read("package.json"), read(".gitignore")]).toEqual([
      '{\n\t"name": "a",\n\t"type": "module"\n}\n',
      "mine\n",
    ]);
  });

  test.each([{ "package.json": '{"type":"commonjs"}' }, { "package.json": "{}", "tool.js": "" }])(
    "leaves the package.json of %j alone",
    async (files) => {
      const { kubemend, read } = folderWith(files);
      await kubemend("init");
      expect(read("package.json")).toBe(files["package.json"]);
      expect(JSON.parse(read("stacks/package.json"))).toEqual({ type: "module" });
    },
  );

  test.each([
    ["Pulumi.yaml", "name: theirs\nruntime: python\n", "another Pulumi project"],
    ["stacks/index.ts", "export {};", "another program"],
    ["package.json", "{", "not valid JSON"],
  ])("writes nothing beside a foreign %s", async (path, content, said) => {
    const { kubemend, read, list } = folderWith({ [path]: content });
    expect(await kubemend("init")).toMatchObject({ code: 2, stderr: expect.stringContaining(said) });
    expect([list().length, read(path)]).toEqual([1, content]);
  });
});

test.each([
  ["stauts", "Did you mean `kubemend status`?"],
  ["preview", "Did you mean `pulumi preview`?"],
  ["xylophone", "These commands change no host"],
])("the unknown command %s gets a hint", async (name, hint) => {
  expect(await folderWith().kubemend(name)).toMatchObject({ code: 2, stderr: expect.stringContaining(hint) });
});

test("a report replaces no file of another kind", async () => {
  const { kubemend, read } = folderWith({ "notes.md": "mine" });
  const result = await kubemend("report", "--output", "notes.md");
  expect([result.code, result.stderr, read("notes.md")]).toEqual([2, expect.stringContaining("is no report"), "mine"]);
});
