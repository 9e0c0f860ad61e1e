import { expect, test, vi } from "vitest";
import { SharedClients } from "../../../provider/clients/shared-clients.ts";
import { repairWithin } from "../../../provider/engine.ts";
import { observe } from "../../../provider/observe/observe.ts";
import { install } from "../../../provider/operations/host/install.ts";
import { grantOf } from "../../../provider/plan/approval.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster } from "../support/cluster.ts";

vi.mock("../../../provider/observe/observe.ts");
vi.mock("../../../provider/observe/scan/scan.ts", () => ({ scan: (_, observed) => observed }));
vi.mock("../../../provider/observe/workloads/workloads.ts", () => ({
  observeWorkloads: (_, { workloads }) => workloads,
}));
vi.setConfig({ testTimeout: 60_000 });

const BARE = { kubeletVersion: undefined, swap: true };
const withNewcomer = (traits, settings = { before: "prepare" }) =>
  new Cluster().adopt().add("worker2", "10.0.1.22", ["worker"]).wipe("worker2", traits).declare("worker2", settings);

function print(cluster) {
  return grantOf(cluster.plan(), parseDeclaration({ nodes: cluster.nodes }).spec, cluster.observed());
}

function planAgain(cluster, printed) {
  vi.mocked(observe).mockResolvedValue(cluster.observed());
  const { spec } = parseDeclaration({ nodes: cluster.nodes });
  return repairWithin(printed)({ spec, clients: new SharedClients() });
}

test("what a host lacks is a refusal without a before command, and a warning with one", () => {
  expect(withNewcomer(BARE, { after: "true" }).plan().refusals).toHaveLength(2);
  const { refusals, warnings } = withNewcomer(BARE).plan();
  expect(refusals).toEqual([]);
  expect(warnings.map(describeProblem)).toEqual([
    expect.stringMatching(/kubelet is not installed. That is left to its before command/),
    expect.stringMatching(/swap is on.* That is left to its before command/),
  ]);
});

test("what no command can supply is still refused", () => {
  const { refusals } = withNewcomer({ architecture: "aarch64" }).plan();
  expect(refusals.map(describeProblem)).toEqual([expect.stringContaining("it is aarch64")]);
});

test("the runner refuses what the command did not supply, and goes on once it has", async () => {
  const cluster = withNewcomer(BARE);
  const printed = print(cluster);
  await expect(planAgain(cluster.wipe("worker2", { swap: true }), printed)).rejects.toThrow(
    /swap is on.*before commands have run/s,
  );
  const { stages } = await planAgain(cluster.wipe("worker2"), printed);
  expect(stages.flat()).toContainEqual(expect.objectContaining({ operation: install, node: "worker2" }));
});

test("a command widens what may happen on its own host alone", async () => {
  const cluster = withNewcomer({});
  const hosts = `${cluster.read("master1", "/etc/hosts")}10.0.1.22 worker2\n`;
  const printed = print(cluster.write("worker2", { "/etc/hosts": hosts }));
  expect(printed.map(({ text }) => text)).not.toContain("change /etc/hosts on worker2");
  await planAgain(cluster.wipe("worker2"), printed);
  await expect(planAgain(cluster.wipe("worker1"), printed)).rejects.toThrow("it would now also take");
});
