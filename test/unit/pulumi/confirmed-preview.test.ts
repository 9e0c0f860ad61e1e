import { mkdtempSync, readdirSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { afterAll, beforeEach, expect, test, vi } from "vitest";
import { Cluster } from "../../../provider/index.ts";
import { inspectWith } from "../../../provider/observe/inspect.ts";
import { findEngine } from "../../../provider/pulumi/workarounds/pulumi-process.ts";
import { Cluster as Model } from "../support/cluster.ts";
import { scratchFolder } from "../support/scratch.ts";
import { runProgram, secretIn } from "./program.ts";

vi.mock("../../../provider/observe/inspect.ts");
vi.mock("../../../provider/pulumi/workarounds/pulumi-process.ts");
vi.setConfig({ testTimeout: 120_000 });
vi.spyOn(console, "warn").mockReturnValue();
const printed = vi.spyOn(console, "log").mockReturnValue();
const scratch = scratchFolder();
afterAll(() => void vi.unstubAllEnvs());

let model;
let folder;

function under(command, { pid = 100, since = "noon" } = {}) {
  vi.mocked(findEngine).mockReturnValue({ pid, parent: 1, since, words: command.split(" ") });
}

beforeEach(() => {
  model = new Model().adopt().declare("worker1", { labels: { rack: "a" } });
  vi.mocked(inspectWith).mockImplementation(async () => model.observed());
  vi.stubEnv("PULUMI_HOME", mkdtempSync(join(scratch, "home-")));
  folder = join(process.env.PULUMI_HOME, "kubemend-previews");
  under("pulumi up");
});

const preview = (name = "c", nodes = model.nodes) => runProgram(() => new Cluster(name, { nodes }), { preview: true });

/** The update's run of the program: what it lets the runner do, or the error that ends it. */
async function update(name = "c") {
  const { previewCluster } = await import("../../../provider/pulumi/preview.ts");
  await runProgram(() => undefined);
  printed.mockClear();
  const listeners = process.listeners("unhandledRejection");
  process.removeAllListeners("unhandledRejection");
  try {
    return await new Promise((resolve, reject) => {
      process.once("unhandledRejection", (error) => resolve({ error: error.message }));
      previewCluster({ nodes: model.nodes }, { name, urnOf: String }).then(
        ({ order }) => resolve(JSON.parse(order)),
        reject,
      );
    });
  } finally {
    process.removeAllListeners("unhandledRejection");
    for (const listener of listeners) process.on("unhandledRejection", listener);
  }
}

const REMOVAL = { text: "remove the dead etcd member master3 (a3)", removes: true };
const steps = () => printed.mock.calls.flat().filter((text) => /The steps/.test(text));

test("an update does what its preview showed, does not print it again, and leaves no file", async () => {
  const shown = JSON.parse(secretIn((await preview()).inputsOf("RepairPlan c").order));
  expect(readdirSync(folder).map((name) => statSync(join(folder, name)).mode & 0o777)).toEqual([0o600]);
  expect(await update()).toEqual({ ...shown, urns: expect.anything() });
  expect(steps()).toEqual([]);
  expect(readdirSync(folder)).toEqual([]);
});

test("a member that dies while Pulumi asks is not removed", async () => {
  await preview();
  model.wipe("master3");
  expect((await update()).error).toMatch(
    /would now also take: remove the dead etcd member master3.*Nothing was changed/,
  );
});

test("a preview with no steps allows none", async () => {
  model.declare("worker1", { labels: undefined });
  await preview();
  model.add("worker2", "10.0.1.22", ["worker"]);
  expect((await update()).error).toContain("would now also take");
});

test("a command that the preview did not name does not run", async () => {
  await preview();
  model.declare("worker1", { before: "true" });
  expect((await update()).error).toContain("run the before command of worker1");
});

test("each cluster of a program is held to its own preview", async () => {
  await preview("east");
  model.wipe("master3");
  await preview("west");
  expect((await update("east")).error).toContain(REMOVAL.text);
  expect((await update("west")).permissions).toContainEqual(expect.objectContaining(REMOVAL));
});

test.each([{ pid: 101 }, { since: "later" }])("a declined preview allows nothing to the process %j", async (other) => {
  model.wipe("master3");
  await preview();
  under("pulumi up", other);
  expect((await update()).error).toContain(REMOVAL.text);
});

test("the files of declined previews go after a week, and a mere preview makes none", async () => {
  await preview();
  const [old] = readdirSync(folder);
  utimesSync(join(folder, old), 0, 0);
  under("pulumi preview", { pid: 101 });
  await preview();
  expect(readdirSync(folder)).toEqual([old]);
  under("pulumi up", { pid: 102 });
  await preview();
  expect(readdirSync(folder)).toEqual([expect.not.stringContaining(old)]);
});

test.each(["pulumi up --yes --skip-preview", "pulumi up -yf", "pulumi watch", undefined])(
  "%s has no preview, so it prints its steps",
  async (command) => {
    if (command) under(command);
    else vi.mocked(findEngine).mockReturnValue(undefined);
    model.wipe("master3");
    expect((await update()).permissions).toContainEqual(expect.objectContaining(REMOVAL));
    expect(steps()).toHaveLength(1);
    expect(printed.mock.calls.flat()).toContainEqual(
      expect.stringMatching(/^.*remove the dead etcd member master3.*$/),
    );
  },
);

test("an address that the preview did not know lets that node join, and nothing else happen", async () => {
  const unknown = () => ({ ...model.nodes, worker2: { roles: ["worker"], address: pulumi.output(pulumi.unknown) } });
  model.add("worker2", "10.0.1.22", ["worker"]);
  await preview("c", unknown());
  expect((await update()).error).toMatch(/needs more than new nodes set up: Node: label rack=a on worker1\./);
  model.declare("worker1", { labels: undefined });
  await preview("c", unknown());
  expect((await update()).permissions).toContainEqual(expect.objectContaining({ text: "install on worker2" }));
  expect(steps()).toHaveLength(1);
});
