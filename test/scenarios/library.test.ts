import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Host } from "../lab/host.ts";
import type { Lab } from "../lab/lab.ts";
import { run } from "../lab/process.ts";
import { waitFor } from "../lab/wait.ts";
import { type Operator, UP } from "../support/operator.ts";
import { about, expectFailure, expectSaid, expectUntouched, MASTER, WORKER } from "../support/outcomes.ts";
import { installCommandStandIn } from "../support/project.ts";
import { scenario } from "../support/scenario.ts";

const SECRET = `it's-a-"$ecret"`;

const rackOf = (lab: Lab, node: string, on?: Host) =>
  lab.kubectl(["get", "node", node, "-o=jsonpath={.metadata.labels.rack}"], { on });

async function whileLocked(host: Host, action: () => Promise<unknown>) {
  await host.run("mkdir -p /var/lib/kubemend; systemd-run --unit=rival flock /var/lib/kubemend/lock sleep 600");
  await action();
  await host.run("systemctl stop rival");
}

async function expectAlarm(operator: Operator, ...fragments: (string | RegExp)[]) {
  expectFailure(await operator.try.expectSettled(), "no changes were expected", ...fragments);
}

const stored = (...places: string[]) => run(["find", ...places, "-type", "f", "-exec", "cat", "{}", "+"]);

scenario(
  "a stack serves as a monitor, keeps to a saved plan, and runs a node's commands around its steps",
  { kind: "lone" },
  async ({ lab, operator, log }) => {
    const [m1, w1] = [lab.host("m1"), lab.host("w1")];
    installCommandStandIn(operator.folder);
    await operator.adopt([m1]);

    // Drift, and a saved plan. Only w1 has steps, and each of its commands notes what the Node is like by then.
    const note = `kubectl --kubeconfig=/etc/kubernetes/kubelet.conf get node $KUBEMEND_NODE -o=jsonpath='[{.metadata.labels.rack}]' >>/root/notes`;
    const notes = () => w1.run("cat /root/notes 2>/dev/null || true");
    operator.declare(m1, { before: "exit 1", after: { run: "exit 1", local: true } });
    operator.declare(w1, {
      labels: { rack: "a", row: "1" },
      ssh: { user: "ops" },
      before: note,
      after: { run: `${note}; printf %s "$TOKEN" >/root/token` },
    });
    const secret = ["pulumi", "config", "set", "--secret", "--path", "kubemend:nodes.w1.after.environment.TOKEN"];
    await operator.run(secret, { input: SECRET });
    expectSaid(await operator.preview("--save-plan=plan.json"), "label rack=a", "w1: before step 0, on the host");

    await lab.kubectl(["label", "node", "w1", "row=1"]);
    await expectUntouched([m1, w1], async () =>
      expectFailure(await operator.try.up("--plan=plan.json"), "violates plan"),
    );
    await lab.kubectl(["label", "node", "w1", "row-"]);
    await operator.up("--plan=plan.json");
    expect(await notes()).toBe("[][a]");
    expect(await w1.readFile("/root/token")).toBe(SECRET);
    await operator.pulumi("refresh", "--yes", "--skip-preview", "--expect-no-changes");
    await operator.up("--expect-no-changes");
    expect(await notes()).toBe("[][a]");
    expect(await stored(`${operator.folder}/state`, `${operator.folder}/plan.json`, log.folder)).not.toContain(
      "$ecret",
    );

    // Bad health, which no step mends, raises the alarm also after an `up`, whether that failed or not.
    await w1.run("systemctl stop ssh");
    await whileLocked(m1, async () => expectFailure(await operator.try.up(), "another run holds the lock"));
    await expectAlarm(operator, "w1 does not answer");
    expectSaid(await operator.up(), "pending: w1");
    await expectAlarm(operator, "w1 does not answer");
    await w1.run("systemctl start ssh");

    // What a joining host lacks is checked after its command. A join gives every node a step, for its /etc/hosts.
    operator.declare(m1, { before: undefined, after: undefined });
    const w2 = await lab.addHost("w2", "198.18.3.22");
    await w2.run("mv $(command -v runc) /root/runc; echo 0 >/proc/sys/net/ipv4/ip_forward");
    operator.declare(w2, { ...WORKER, before: "sysctl -w net.ipv4.ip_forward=1" });
    expectFailure(
      await operator.try.up(),
      about("w2", "left to its before command"),
      "Only your before commands have run",
    );
    operator.declare(w2, { before: "mv /root/runc /usr/sbin/runc" });
    await operator.up();
    await lab.kubectl(["wait", "node/w2", "--for=condition=Ready", "--timeout=10s"]);
    await operator.expectSettled();

    await lab.kubectl(["label", "node", "w1", "rack-"]);
    await expectAlarm(operator, "label rack=a");
  },
);

scenario(
  "two clusters share a program, one gets its address from a resource, and neither stops the other",
  { kind: "ha" },
  async ({ lab, operator, log }) => {
    const inProject = (name: string) => join(operator.folder, name);
    const [other] = await Promise.all([
      lab.addHost("other", "198.18.3.1", { from: ["lone", "m1"] }),
      operator.adopt(["m1"]),
    ]);
    installCommandStandIn(operator.folder);
    cpSync(join(import.meta.dirname, "../support/two-clusters.ts"), inProject("stacks/index.ts"));
    cpSync(lab.identity, inProject("key"));
    await run(["ssh-keygen", "-q", "-p", "-P", "", "-N", SECRET, "-f", inProject("key")]);
    const privateKey = readFileSync(inProject("key"), "utf8");
    const awaiting = (file: string) => `timeout 90 sh -c 'until [ -e ${inProject(file)} ]; do sleep 0.1; done'`;
    const declareWest = (create: string, node: object = {}) => {
      const gate = { host: lab.host("lb").address, hostKey: lab.host("lb").hostKey() };
      const m1 = { ...MASTER, hostKey: other.hostKey(), labels: { rack: "west" }, ...node };
      writeFileSync(
        inProject("west.json"),
        JSON.stringify({ create, privateKey, privateKeyPassword: SECRET, gate, node: m1 }),
      );
    };
    await waitFor("the other cluster", () => rackOf(lab, "m1", other));

    // West starts once east has, and fails while east's resources wait for a command.
    const create = `${awaiting("east-runs")}; echo ${other.address}`;
    declareWest(create);
    operator.declare("m1", { labels: { rack: "east" }, after: { run: awaiting("west-failed"), local: true } });
    const watch = (output: string) => {
      if (output.includes("east: [1/")) writeFileSync(inProject("east-runs"), "");
      if (output.includes("holds the lock")) writeFileSync(inProject("west-failed"), "");
    };
    await whileLocked(other, async () =>
      expectFailure(await operator.try.run(UP, { watch }), "another run holds the lock", "east: The cluster works."),
    );

    // A refusal holds up only its own cluster.
    operator.declare("m1", { lables: {} });
    expectFailure(
      await operator.try.up(),
      "Did you mean labels",
      /west: \[\d.*m1: update its Node/,
      "west: The cluster works.",
    );
    expect([await rackOf(lab, "m1"), await rackOf(lab, "m1", other)]).toEqual(["east", "west"]);
    operator.edit((config) => delete config["kubemend:nodes"].m1.lables);
    await operator.up();
    await operator.expectSettled();

    declareWest(`echo ${other.address}`, { labels: { rack: "far-west" } });
    const unknown = await operator.preview();
    expectSaid(unknown, "Not known yet: nodes.m1.address, nodes.m1.ssh.host", /NodeAddress west-m1 update/);
    expect(unknown.output).not.toMatch(/delete|replace/);
    expectSaid(await operator.pulumi("up", "--yes"), "may set up m1", "label rack=far-west");
    expect(await rackOf(lab, "m1", other)).toBe("far-west");
    const kept = await stored(inProject("state"), log.folder);
    for (const secret of ["$ecret", privateKey.split("\n")[3]]) expect(kept).not.toContain(secret);
  },
);
