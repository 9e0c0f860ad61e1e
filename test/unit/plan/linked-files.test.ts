import { expect, test } from "vitest";
import { interpretHost } from "../../../provider/analyze/host/interpret.ts";
import { DISTROS } from "../../../provider/distros/index.ts";
import { applyTextChanges } from "../../../provider/formats/change.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { oncePerFile } from "../../../provider/plan/linked-files.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster } from "../support/cluster.ts";
import { K } from "../support/kubeadm-files.ts";
import { stepsOf } from "../support/plans.ts";

const NAMES = [`${K}/admin.conf`, "/root/.kube/config"];

/** The facts, with both names on master1 leading to one file. */
function linked(cluster) {
  cluster.write("master1", { [NAMES[1]]: cluster.read("master1", NAMES[0]) });
  const { hosts } = cluster.observed();
  const shared = NAMES.map((path) => [path, { ...hosts.master1.files[path], inode: "1:1" }]);
  const files = { ...hosts.master1.files, ...Object.fromEntries(shared) };
  return { hosts: { ...hosts, master1: interpretHost("master1", { ...hosts.master1, files }, DISTROS) } };
}

const editsOf = (plan) =>
  stepsOf(plan, updateHost)
    .flatMap(({ node, edits }) => (node === "master1" ? edits : []))
    .filter(({ path }) => NAMES.includes(path));
const swapped = () => new Cluster({ masters: 1, balancer: false }).move({ master1: "10.0.1.21", worker1: "10.0.1.1" });

test("a swap is made once to a file with two names", () => {
  const cluster = swapped();
  const changes = editsOf(cluster.plan({}, linked(cluster))).flatMap((edit) => edit.changes);
  expect(applyTextChanges(cluster.read("master1", NAMES[0]), changes)).toContain("https://10.0.1.21:6443");
});

test("a resumed run does not swap again what was swapped and recorded under one name only", () => {
  const cluster = swapped();
  const plan = cluster.plan();
  cluster.perform(stepsOf(plan, saveLedger)[0]).perform({ node: "master1", edits: editsOf(plan) });
  const resumed = cluster.plan({}, linked(cluster));
  expect(stepsOf(resumed, updateHost)).not.toEqual([]);
  expect(editsOf(resumed)).toEqual([]);
});

const MOVE = { kind: "addresses", map: { "10.0.1.1": "10.0.2.1" } };
const dial = (host) => ({ kind: "server", url: `https://${host}:6443` });

function merged(...changes) {
  const edit = (path, index) => [
    { operation: updateHost, node: "master1", edits: [{ path, changes: changes[index] }], restart: [index] },
  ];
  return oncePerFile(linked(new Cluster({ masters: 1, balancer: false })), NAMES.map(edit));
}

test("a later step makes only what is left, and still restarts its readers", () => {
  const { stages, refusals } = merged([MOVE], [MOVE, dial("lb")]);
  expect(refusals).toEqual([]);
  expect(stages[1]).toMatchObject([{ edits: [{ path: NAMES[1], changes: [dial("lb")] }], restart: [1] }]);
});

test("names that need different changes are refused", () => {
  expect(merged([dial("a")], [dial("b")]).refusals.map(describeProblem)).toEqual([
    expect.stringContaining(`master1: ${NAMES.join(" and ")} are one file`),
  ]);
});
