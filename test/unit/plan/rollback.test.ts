import { expect, test } from "vitest";
import { uniqueBy } from "../../../provider/collections.ts";
import { planRollback } from "../../../provider/engine.ts";
import { readJournal, stampOf } from "../../../provider/formats/journal.ts";
import { updatePeerUrls } from "../../../provider/operations/etcd/update-peer-urls.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { lastRepair, versionsOn } from "../../../provider/plan/rollback/history.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster } from "../support/cluster.ts";
import { is, stepsOf } from "../support/plans.ts";

const traces = (more) => ({ bytes: 0, saved: [], created: [], objects: [], data: [], ...more });
const run = (id, outcome, own = { saved: ["/a"] }, undoes?) => ({
  id,
  story: { outcome, undoes },
  hosts: { m: traces(own) },
});
const idsOf = (runs) => lastRepair(runs).map(({ id }) => id);

test("a repair takes in the stopped runs before it, and not those that were rolled back", () => {
  const runs = [
    run("1", "finished"),
    run("2", "interrupted"),
    run("3", "failed"),
    run("4", "finished"),
    run("5", "finished", {}),
  ];
  expect(idsOf(runs)).toEqual(["2", "3", "4"]);
  expect(idsOf([...runs, run("6", "interrupted", undefined, ["2", "3", "4"])])).toEqual(["2", "3", "4"]);
  expect(idsOf([...runs, run("6", "finished", undefined, ["2", "3", "4"])])).toEqual(["1"]);
  expect(idsOf([run("1", "finished", {})])).toEqual([]);
});

test("a file goes back to how the oldest run found it", () => {
  const repair = [
    run("1", "failed", { saved: ["/a"], created: ["/b"] }),
    run("2", "finished", { saved: ["/a", "/b"] }),
  ];
  const oldest = uniqueBy(versionsOn(repair, "m"), ({ path }) => path);
  expect(Object.fromEntries(oldest.map(({ path, from }) => [path, from]))).toEqual({
    "/a": "/var/lib/kubemend/runs/1/files/a",
    "/b": undefined,
  });
});

test("a journal may end in half a line, and a newer one is refused", () => {
  const head = (version) => JSON.stringify({ version, run: "1", by: "a@b", stages: [["x"], ["y"]] });
  expect(readJournal(`${head(1)}\n{"done":"x"}\n{"do`)).toMatchObject({ outcome: "interrupted", done: ["x"] });
  expect(() => readJournal(head(2))).toThrow("newer kubemend");
});

/** Carries out a plan's edits on paper, saving the files as a run does, and plans their rollback. */
function rollbackAfter(cluster, settings, meanwhile = () => {}) {
  const id = `${stampOf(cluster.now)}-ab12`;
  const hosts = {};
  for (const step of cluster
    .plan(settings)
    .stages.flat()
    .filter((one) => is(one, updateHost, saveLedger))) {
    for (const { path } of step.edits ?? []) {
      (hosts[step.node] ??= traces({})).saved.push(path);
      cluster.write(step.node, { [`/var/lib/kubemend/runs/${id}/files${path}`]: cluster.read(step.node, path) });
    }
    cluster.perform(step);
  }
  meanwhile();
  return planRollback(parseDeclaration({ nodes: cluster.nodes }).spec, cluster.observed(), [{ id, hosts }]);
}

test("in a working cluster the members go back one at a time, and the move is open again", () => {
  const cluster = new Cluster().move({ master1: "10.0.2.1", master2: "10.0.2.2" }, { keepOld: true });
  const rollback = rollbackAfter(cluster, {}, () =>
    cluster.members.slice(0, 2).forEach((member, index) => (member.peerUrls = [`https://10.0.2.${index + 1}:2380`])),
  );
  expect(rollback.refusals).toEqual([]);
  const guarded = rollback.stages.filter((stage) => stage.some((step) => step.guardQuorum));
  expect(guarded.map((stage) => stage.map(({ node }) => node))).toEqual([["master1"], ["master2"], ["master3"]]);
  expect(stepsOf(rollback, updatePeerUrls).map(({ peerUrls }) => peerUrls)).toEqual([
    { master1: "https://10.0.1.1:2380" },
    { master2: "https://10.0.1.2:2380" },
    { master3: "https://10.0.1.3:2380" },
  ]);
  expect(stepsOf(rollback, saveLedger)[0].ledger.moves).toMatchObject([{ finished: false }]);
});

test("a rollback that would stop a working master is refused", () => {
  const { refusals } = rollbackAfter(new Cluster().move({ master1: "10.0.2.1" }), {});
  expect(refusals.map(describeProblem)).toEqual([expect.stringMatching(/^master1: .*need 10\.0\.1\.1/)]);
});

test("a host that joined keeps its files, and the others get theirs back", () => {
  const rollback = rollbackAfter(new Cluster().add("master4", "10.0.1.4"), {});
  expect(stepsOf(rollback, updateHost).map(({ node }) => node)).toContain("lb");
  expect(stepsOf(rollback, updateHost).map(({ node }) => node)).not.toContain("master4");
  expect(rollback.irreversible.join()).toContain("master4 joined");
});
