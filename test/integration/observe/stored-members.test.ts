import { randomBytes } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { readStoredState } from "../../../provider/formats/etcd-data.ts";
import { databaseOn, storedState } from "../../../provider/observe/stored-state.ts";
import { ETCD_3_5, ETCD_3_7 } from "../../lab/etcd-versions.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";
import { freeUrls, startEtcd, withEtcd } from "../support/real-etcd.ts";

vi.setConfig({ testTimeout: 180_000 });
const folder = scratchFolder();
const byId = (members) => members.toSorted((a, b) => a.id.localeCompare(b.id));
const eventually = (action) => vi.waitFor(action, { timeout: 60_000, interval: 300 });

async function listed({ etcdctl }) {
  const rows = (await etcdctl("member", "list")).match(/.+/g).map((line) => line.split(", "));
  return byId(rows.map(([id, , name, url, , learner]) => ({ id, name, peerUrls: [url], learner: learner === "true" })));
}

async function addLearner({ etcdctl }, url) {
  const added = await eventually(() => etcdctl("member", "add", "new", "--learner", `--peer-urls=${url}`));
  return /Member +(\w+) added/.exec(added)[1];
}

async function put({ client }, key, value) {
  const body = JSON.stringify({ key: btoa(key), value: Buffer.from(value).toString("base64") });
  expect((await fetch(`${client}/v3/kv/put`, { method: "POST", body })).ok).toBe(true);
}

describe.each([
  ["3.5.16, from its log alone", ETCD_3_5, {}],
  ["3.5.16, from a snapshot and its log", ETCD_3_5, { "snapshot-count": 8 }],
  ["3.6", undefined, {}],
  ["3.7", ETCD_3_7, { "snapshot-count": 8 }],
])("real etcd %s", (title, version, settings) => {
  test("has on disk the members that it listed, after a promotion, a move, a removal and refused changes", async () => {
    const [one, two] = [1, 2].map((number) => ({ directory: join(folder, `${title} ${number}`) }));
    two.walDirectory = `${two.directory} log`;
    const urls = await freeUrls(7);
    const [moved, unborn, refused] = urls.slice(4);
    const flags = { ...settings, "strict-reconfig-check": false };
    const members = [await startEtcd(one.directory, { version, name: "one", urls, flags })];
    const [first] = members;
    let expected, gone;
    try {
      gone = await addLearner(first, unborn);
      await first.etcdctl("member", "remove", gone);
      const id = await addLearner(first, urls[3]);
      const joining = {
        ...flags,
        "wal-dir": two.walDirectory,
        "initial-cluster": `one=${urls[1]},two=${urls[3]}`,
        "initial-cluster-state": "existing",
      };
      members.push(await startEtcd(two.directory, { version, name: "two", urls: urls.slice(2), flags: joining }));
      await eventually(() => first.etcdctl("member", "promote", id));
      await eventually(() => members[1].etcdctl("put", "joined", "yes"));
      for (let count = 0; count < 10; count++) await put(first, "filler", "x");
      await first.etcdctl("member", "update", id, `--peer-urls=${moved}`);
      await expect(first.etcdctl("member", "update", id, `--peer-urls=${urls[1]}`)).rejects.toThrow("already exists");
      await expect(first.etcdctl("member", "add", "twin", `--peer-urls=${moved}`)).rejects.toThrow("already exists");
      await addLearner(first, unborn);
      const second = first.etcdctl("member", "add", "more", "--learner", `--peer-urls=${refused}`);
      await expect(second).rejects.toThrow("too many learner");
      for (const member of members) await member.etcdctl("get", "joined");
      expected = await listed(first);
    } finally {
      for (const member of members) await member.stop();
    }
    expect(expected.map(({ name, learner }) => `${name} ${learner}`).sort()).toEqual([
      " true",
      "one false",
      "two false",
    ]);
    for (const data of [one, two]) {
      const { members, removed } = await storedState(localShell, data);
      expect([byId(members), removed]).toEqual([expected, [gone]]);
    }
    const inDatabase = await readStoredState(databaseOn(localShell, join(one.directory, "member/snap/db")));
    expect(inDatabase.members.some(({ peerUrls }) => peerUrls[0] === moved)).toBe(version !== ETCD_3_5);
  });
});

test("of a log of two files, only some kilobytes travel, in two commands, and a value that holds a log misleads nothing", async () => {
  const [other, directory] = ["other", "long"].map((name) => join(folder, name));
  await withEtcd(other, (etcd) => addLearner(etcd, etcd.spare), {}, ETCD_3_5);
  const logs = (data) => globSync(join(data, "member/wal/*.wal"));
  const decoy = readFileSync(logs(other)[0]).subarray(0, 4096);
  const expected = await withEtcd(
    directory,
    async (etcd) => {
      const id = await addLearner(etcd, etcd.spare);
      await put(etcd, "small", "x");
      while (logs(directory).length < 2) await put(etcd, "large", Buffer.alloc(1_000_000, "filler"));
      await etcd.etcdctl("member", "remove", id);
      for (let count = 0; count < 200; count++) await put(etcd, "random", randomBytes(10_000));
      await addLearner(etcd, etcd.spare);
      await put(etcd, "decoy", decoy);
      return listed(etcd);
    },
    {},
    ETCD_3_5,
  );
  const outputs = [];
  const counting = { run: async (script) => outputs[outputs.push(await localShell.run(script)) - 1] };
  expect(byId((await storedState(counting, { directory })).members)).toEqual(expected);
  expect(outputs).toHaveLength(2);
  expect(outputs.join("").length).toBeLessThan(400_000);
});

test("a change that a cut-off leader logged and a later leader replaced is not believed", async () => {
  const urls = await freeUrls(7);
  const names = ["a", "b", "c"];
  const flags = {
    "initial-cluster": names.map((name, at) => `${name}=${urls[2 * at + 1]}`).join(),
    "strict-reconfig-check": false,
  };
  const data = (at) => ({ directory: join(folder, `replaced ${at}`) });
  const start = (at) =>
    startEtcd(data(at).directory, { version: ETCD_3_5, name: names[at], urls: urls.slice(2 * at), flags });
  const members = await Promise.all([0, 1, 2].map(start));
  try {
    await eventually(() => Promise.all(members.map(({ etcdctl }) => etcdctl("put", "a", "a"))));
    const expected = await listed(members[0]);
    const states = await Promise.all(members.map(({ etcdctl }) => etcdctl("endpoint", "status")));
    const leader = states.findIndex((state) => state.includes("true"));
    const others = [0, 1, 2].filter((at) => at !== leader);
    await Promise.all(others.map((at) => members[at].stop("SIGKILL")));
    const body = JSON.stringify({ peerURLs: [urls[6]] });
    const signal = AbortSignal.timeout(2000);
    await expect(
      fetch(`${members[leader].client}/v3/cluster/member/add`, { method: "POST", body, signal }),
    ).rejects.toThrow();
    await members[leader].stop("SIGKILL");
    expect(readFileSync(globSync(join(data(leader).directory, "member/wal/*.wal"))[0]).includes(urls[6])).toBe(true);
    expect(byId((await storedState(localShell, data(leader))).members)).toEqual(expected);

    for (const at of others) members[at] = await start(at);
    // So many that the entry which takes the change's place lies before the log's last part.
    await eventually(() => members[others[0]].etcdctl("put", "b", "b"));
    for (let count = 0; count < 20; count++) await put(members[others[0]], "filler", "x".repeat(10_000));
    members[leader] = await start(leader);
    await eventually(() => members[leader].etcdctl("put", "c", "c"));
    expect(byId((await storedState(localShell, data(leader))).members)).toEqual(expected);
  } finally {
    await Promise.all(members.map(({ stop }) => stop("SIGKILL")));
  }
});
