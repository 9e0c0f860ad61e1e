import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test, vi } from "vitest";
import { findEngine } from "../../../provider/pulumi/workarounds/pulumi-process.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";

vi.setConfig({ testTimeout: 120_000 });
const folder = scratchFolder();

function script(name, body) {
  writeFileSync(join(folder, name), `#!/bin/sh\n${body}\nexit $?\n`, { mode: 0o700 });
  return join(folder, name);
}

test.each(["linux", "darwin"])("both runs of a program find one engine, read as on %s", (platform) => {
  const module = JSON.stringify(resolve("provider/pulumi/workarounds/pulumi-process.ts"));
  writeFileSync(
    join(folder, "program.mjs"),
    `import { findEngine } from ${module}; console.log(JSON.stringify(findEngine("${platform}")));`,
  );
  // Stand-ins for Pulumi, under another name, and for its language host.
  const host = script("pulumi-language-nodejs", `node ${folder}/program.mjs`);
  const engine = script("a (b) c", `echo $$; ${host}; ${host}`);
  const lines = execFileSync(engine, ["up"], { encoding: "utf8" }).trim().split("\n");
  const [pid, first, second] = lines.map((line) => JSON.parse(line));
  expect(first).toMatchObject({ pid, parent: process.pid, words: expect.arrayContaining(["up"]) });
  expect(first.since).toMatch(/\d$/);
  expect(second).toEqual(first);
});

test("a program that no language host has started has no engine", () => expect(findEngine()).toBeUndefined());

test("the provider ends when Pulumi's end of its input closes, though its parent lives on", async () => {
  const program = `await import(${JSON.stringify(resolve("provider/pulumi/advance.ts"))});
    console.log("loaded"); setTimeout(() => console.log("still here"), 20_000);`;
  const launcher = spawn(script("launcher", 'node --input-type=module -e "$1"'), [program]);
  await once(launcher.stdout, "data");
  launcher.stdin.end();
  expect(await text(launcher.stdout)).toBe("");
});
