import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { waitFor } from "../lab/wait.ts";
import { BUILT_IN_DATA, expectWorking } from "../support/checks.ts";
import { UP } from "../support/operator.ts";
import { expectFailure, expectSaid } from "../support/outcomes.ts";
import { processesOf } from "../support/processes.ts";
import { installCommandStandIn } from "../support/project.ts";
import { scenario } from "../support/scenario.ts";
import { confirmUp } from "../support/terminal.ts";

scenario(
  "an update on a terminal keeps to the preview that was confirmed, and a run ends with Pulumi",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    const rack = () => lab.kubectl(["get", "node", "w1", "-o=jsonpath={.metadata.labels.rack}"], { on: m1 });
    const members = () => lab.etcdctl(["member", "list"], { on: m1 });
    await operator.adopt(lab.hosts);
    operator.declare("w1", { labels: { rack: "a" } });

    // m3 loses its data while Pulumi asks about a label.
    const before = await members();
    const first = await confirmUp(operator, async () => {
      await lab.host("m3").run(`
        systemctl stop kubelet; pkill -KILL -x "etcd|kube-apiserver"
        while pgrep -x etcd; do sleep 0.1; done; mv /var/lib/etcd/member /root/member`);
    });
    expectSaid(first.preview, "label rack=a");
    expect(first.preview.output).not.toContain("remove the dead");
    expectFailure(first.update, /would now also take: .*remove the dead etcd member m3/, "Nothing was changed");
    expect([await members(), await rack()]).toEqual([before, ""]);

    const second = await confirmUp(operator);
    expectSaid(second.preview, "label rack=a", "remove the dead etcd member m3");
    expect(second.update.code, second.update.output).toBe(0);
    expect(await rack()).toBe("a");
    await expectWorking(lab, BUILT_IN_DATA);
    expect(readdirSync(join(operator.env.PULUMI_HOME!, "kubemend-previews"))).toEqual([]);

    // During an `after` command the provider holds the lock and prints nothing, so no failed write can end it.
    installCommandStandIn(operator.folder);
    const waiting = "touch begun; timeout 120 sh -c 'until [ -e enough ]; do sleep 0.2; done'";
    operator.declare("w1", { labels: { rack: "b" }, after: { run: waiting, local: true } });
    const isLocked = async () => (await m1.run("flock -n /var/lib/kubemend/lock true || echo yes")).includes("yes");
    let kill = () => {};
    const killed = operator.try.run(UP, { watch: (_, itsKill) => (kill = itsKill) });
    try {
      await waitFor("the after command", () => existsSync(join(operator.folder, "begun")), { seconds: 240 });
      expect(await isLocked()).toBe(true);
      kill();
      expectSaid(await killed, /The steps, in the order[^]*label rack=b/);
      const providers = () => processesOf(operator, "dynamic-provider", String);
      await waitFor("the provider to end with Pulumi", () => providers().length === 0, { seconds: 20 });
      await waitFor("the lock to end", async () => !(await isLocked()), { seconds: 20 });
    } finally {
      kill();
      writeFileSync(join(operator.folder, "enough"), "");
      processesOf(operator, "stand-in-command-plugin", (pid) => process.kill(Number(pid)));
    }
  },
);
