import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { archiveRke2Data, uninstallRke2 } from "../../../provider/installers/rke2/operations.ts";
import { ownersManifests, PROBE_SCRIPT, versionFault, versionOf } from "../../../provider/installers/rke2/probe.ts";
import { renewClusterId } from "../../../provider/installers/rke2/reset.ts";
import { DATA, Rke2Cluster } from "../../unit/support/rke2-cluster.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";
import { withEtcd } from "../support/real-etcd.ts";

const scratch = scratchFolder();

test("a real etcd starts on its data under a new cluster id", { timeout: 120_000 }, async () => {
  const data = join(scratch, "etcd");
  const read = async ({ etcdctl }) => {
    const fields = await etcdctl("get", "key", "-w=fields");
    return Object.fromEntries([...fields.matchAll(/"(ClusterID|MemberID|Value)" : (.*)/g)].map(([, ...pair]) => pair));
  };
  const before = await withEtcd(data, (etcd) => etcd.etcdctl("put", "key", "kept").then(() => read(etcd)));
  await renewClusterId(localShell, join(data, "member/wal"));
  const after = await withEtcd(data, read);
  expect(after).toMatchObject({ MemberID: before.MemberID, Value: '"kept"' });
  expect(after.ClusterID).not.toBe(before.ClusterID);
});

describe.each([archiveRke2Data, uninstallRke2])("the step $name", (operation) => {
  const isStop = (script) => script.includes("systemctl disable");

  /** The host is a stand-in that records its scripts. `sockets` plays the listing of its sockets. */
  function perform(sockets) {
    const observed = new Rke2Cluster().deleteNode("s2").observed();
    const scripts = [];
    const connection = { run: async ({ source }) => (scripts.push(source), source.includes("ss -l") ? sockets() : "") };
    const pool = { read: async () => observed.hosts.s2, host: () => observed.hosts.s2, connection: () => connection };
    const run = { spec: { nodes: [] }, observed, pool, folder: "/run" };
    return { scripts, done: operation.run(run, { node: "s2" }) };
  }

  test("stops RKE2 without its script that unmounts the data", async () => {
    const { scripts, done } = perform(() => "");
    await done;
    expect(scripts.filter(isStop)).toHaveLength(1);
    expect(scripts.join()).not.toMatch(/killall|umount/);
  });

  test("stops nothing if it cannot tell that the member is still down", async () => {
    const { scripts, done } = perform(() => Promise.reject(new Error("timed out")));
    await expect(done).rejects.toThrow("timed out");
    expect(scripts.filter(isStop)).toEqual([]);
  });
});

describe("the probe, with a script as a stand-in for rke2", () => {
  async function probe(program, files = []) {
    const root = mkdtempSync(join(scratch, "host"));
    for (const path of files) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), "");
    }
    writeFileSync(join(root, "rke2"), `#!/bin/sh\n${program}\n`, { mode: 0o755 });
    const source = `set +e; PATH=${root}:$PATH\n${PROBE_SCRIPT.source.replaceAll(DATA, root)}`;
    const notes = [...(await localShell.run({ source })).replaceAll(`${root}/`, "").matchAll(/^note (\S+) ?(.*)/gm)];
    return { notes: Object.fromEntries(notes.map(([, ...note]) => note)) };
  }

  test("lists the owner's manifests, and none of RKE2's own", async () => {
    const owners = [
      "agent/pod-manifests/vip.yaml",
      "server/manifests/a b/c.yml",
      "server/manifests/rke2-canal-config.yaml",
    ];
    const others = [
      "agent/pod-manifests/etcd.yaml",
      "server/manifests/rke2-canal.yaml",
      "data/v1/charts/rke2-canal.yaml",
    ];
    const host = await probe("echo rke2 version v1.30.1+rke2r1 '(abc)'; echo go version", [...owners, ...others]);
    expect([versionOf(host), ownersManifests(host).sort()]).toEqual(["v1.30.1+rke2r1", owners]);
  });

  test("keeps what a program that fails has said", async () => {
    const host = await probe("echo out of memory >&2; exit 2");
    expect([versionOf(host), versionFault(host)]).toEqual([undefined, "rke2: out of memory"]);
  });
});
