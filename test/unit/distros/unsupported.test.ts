import { describe, expect, test } from "vitest";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster } from "../support/cluster.ts";
import { withFaults } from "../support/plans.ts";

describe.each([
  ["k3s", "/var/lib/rancher/k3s/agent"],
  ["OKD 4", "/etc/machine-config-daemon"],
])("%s", (installer, marker) => {
  test.each([[["master1"]], [["master1", "master2"]], [["master1", "master2", "master3"]]])(
    "on %j is refused, and nothing is said of etcd or the API",
    (names) => {
      const cluster = new Cluster();
      for (const name of names) cluster.wipe(name, { markers: [marker] });
      const plan = cluster.plan();
      expect(plan.refusals.map(describeProblem)).toEqual(
        names.map((name) => expect.stringContaining(`${name}: it was set up by ${installer}, which kubemend cannot`)),
      );
      expect(withFaults(plan)).toMatchObject({ faults: [], holds: [], warnings: [], stages: [] });
    },
  );

  test("on a host with no roles is no obstacle", () => {
    const cluster = new Cluster();
    cluster.machines.lb.traits = { markers: [marker] };
    expect(cluster.plan().refusals).toEqual([]);
  });
});
