import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../unit/support/scratch.ts";

const project = scratchFolder();
writeFileSync(join(project, "Pulumi.yaml"), "");
mkdirSync(join(project, "stacks"));

function runHere(run: string, environment = {}) {
  const order = {
    node: "w1",
    moment: "after",
    address: "10.0.2.1",
    previousAddress: "10.0.1.1",
    command: { run, environment, local: true },
  };
  const options = { cwd: join(project, "stacks"), input: JSON.stringify(order), encoding: "utf8" } as const;
  return spawnSync(process.execPath, [resolve("provider/pulumi/run-command.ts")], options);
}

test("a local command runs in the project's folder, and its variables stay text", { timeout: 60_000 }, () => {
  const TOKEN = `'; echo "$(id)"\n`;
  const { status, stdout } = runHere(
    `cat\npwd\necho $KUBEMEND_NODE $KUBEMEND_PREVIOUS_ADDRESS $KUBEMEND_ADDRESS\nprintf %s "$TOKEN"`,
    { TOKEN },
  );
  expect({ status, stdout }).toEqual({ status: 0, stdout: `${project}\nw1 10.0.1.1 10.0.2.1\n${TOKEN}` });
});

test("a command stops at its first failure, and is not quoted", { timeout: 60_000 }, () => {
  expect(runHere("(exit 3)\necho hush")).toMatchObject({
    status: 1,
    stdout: "",
    stderr: "w1: its after command failed (it ended with exit code 3). Mend it and run `pulumi up` again.\n",
  });
});
