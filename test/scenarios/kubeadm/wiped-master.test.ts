import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect } from "vitest";
import type { Host } from "../../lab/host.ts";
import { run } from "../../lab/process.ts";
import { waitFor } from "../../lab/wait.ts";
import { expectWorking, writeData } from "../../support/checks.ts";
import { nodeIds, savedByRuns } from "../../support/inspect.ts";
import {
  about,
  expectBackends,
  expectFailure,
  expectHostsFiles,
  expectRefusal,
  expectRepair,
  expectSaid,
  manage,
  replacementOf,
} from "../../support/outcomes.ts";
import { STACK } from "../../support/project.ts";
import { scenario } from "../../support/scenario.ts";

const MOUNTED = "/etc/kubernetes/enc/encryption.yaml /etc/kubernetes/audit-policy.yaml";
const mountedFiles = (host: Host) => host.run(`stat -c '%n %a %U' ${MOUNTED}; sha256sum ${MOUNTED}`);

/** Stands in for another operator's run. */
async function whileLocked(host: Host, action: () => Promise<unknown>) {
  const [program, ...args] = host.command(["flock", "/var/lib/kubemend/lock", "sh", "-c", "echo held; cat"]);
  const holder = spawn(program, args);
  const ended = once(holder, "close");
  try {
    await Promise.race([once(holder.stdout, "data"), ended]);
    await action();
  } finally {
    holder.stdin.end();
    await ended;
  }
}

scenario(
  "the first master is wiped, shows as a replacement, rejoins and survives a reboot",
  { kind: "ha" },
  async ({ lab, operator, log }) => {
    const [m1, m2] = lab.masters;
    const data = await writeData(lab);
    const nodes = await nodeIds(lab);
    await manage(operator, [m1]);

    await m1.wipe();
    await expectRefusal(operator, about("m1", "host key .* has changed"), m1.hostKey());
    operator.declare(m1);
    expectFailure(await operator.try.kubemend("status", "--stack", STACK), "m1 is blank");
    expectSaid(
      await operator.preview(),
      /m1 is blank[^]*\d\. .*remove the dead etcd member m1/,
      replacementOf("EtcdMember", "m1"),
      replacementOf("ControlPlaneNode", "m1"),
    );

    expectSaid(await expectRepair(lab, operator, data), "remove the dead etcd member m1", "waiting for");
    expect(await nodeIds(lab)).toBe(nodes);
    expect(await mountedFiles(m1)).toBe(await mountedFiles(m2));
    expect(await m2.run("stat -c %a /var/lib/kubemend")).toBe("700\n");
    expect(await savedByRuns(lab.masters, "etcd.db")).not.toEqual([]);
    expect(await savedByRuns(lab.masters, "journal.jsonl")).not.toEqual([]);

    // The second pattern is how a kubeconfig holds a key.
    const key = new RegExp(`PRIVATE KEY|${btoa("-----BEGIN RSA PRIVAT")}`);
    const kept = await run(["find", `${operator.folder}/state`, log.folder, "-type", "f", "-exec", "cat", "{}", "+"]);
    expect(kept).toContain("EtcdMember");
    expect(kept).not.toMatch(key);

    await m1.reboot();
    await expectWorking(lab, data);
  },
);

scenario(
  "with no stack, a wiped master returns at a new address, past a learner that never started",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m1, m2, m3] = lab.masters;
    const data = await writeData(lab);
    const addLearner = ["member", "add", "m3", "--learner", "--peer-urls=https://198.18.1.33:2380"];
    await waitFor("etcd to accept a learner", () => lab.etcdctl(addLearner));
    await m3.wipe("198.18.1.33");

    await operator.adopt(lab.hosts);
    expectSaid(await operator.preview(), "m3 is blank", "never became a member");
    await expectRepair(lab, operator, data);
    expect(await mountedFiles(m3)).toBe(await mountedFiles(m1));

    // The same once more, now that there is a stack.
    await m2.wipe("198.18.1.32");
    operator.declare(m2);
    expectSaid(await operator.preview(), "198.18.1.2 => 198.18.1.32", replacementOf("EtcdMember", "m2"));
    await expectRepair(lab, operator, data);
    await expectBackends(lab, ["m1", "m2", "m3"]);
    await expectHostsFiles(lab);
  },
);

scenario(
  "an emptied first master founds a second etcd cluster, and one whole run rejoins it to the real one",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m1, m2] = lab.masters;
    const data = await writeData(lab);
    await manage(operator, [m1]);

    await m1.powerOff();
    await m1.run("rm -r /var/lib/etcd/member");
    await m1.powerOn();
    await m1.isolate();
    await waitFor("m1 to found a cluster", () => lab.etcdctl(["put", "founded", "alone"], { on: m1 }));
    expectSaid(await operator.preview(), "m1 holds a second etcd cluster", replacementOf("EtcdMember", "m1"));

    expectFailure(await operator.try.up("--target", "**EtcdMember**"), "--target");
    await whileLocked(m2, async () => expectFailure(await operator.try.up(), "holds the lock"));

    // The second cluster has the very same ids, so the real leader might overwrite it by itself if it could reach it.
    await Promise.all([
      expectRepair(lab, operator, data),
      waitFor("m1's data to be set aside", async () =>
        expect(await savedByRuns([m1], "**/*.wal")).not.toEqual([]),
      ).then(() => m1.rejoin()),
    ]);
    expect(await lab.etcdctl(["get", "founded"], { on: m1 })).toBe("");
  },
);
