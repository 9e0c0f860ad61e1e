import { expect, test } from "vitest";
import { planRollback } from "../../../provider/engine.ts";
import { stampOf } from "../../../provider/formats/journal.ts";
import { emptyLedger, LEDGER_FILE } from "../../../provider/formats/ledger.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { OkdCluster, SYSCONFIG } from "../support/okd-cluster.ts";
import { stepsOf } from "../support/plans.ts";
import { CONFIG, Rke2Cluster } from "../support/rke2-cluster.ts";

const STARTED = Date.UTC(2026, 0, 1);
const RUN = `${stampOf(STARTED)}-ab12`;
const HOSTS = { "/etc/hosts": "10.0.1.9 former\n" };
const refusalsOf = ({ refusals }) => refusals.map(describeProblem);

/** The way back from a run that made this move, and found these files on one host. */
function rollbackOf(cluster, name, originals, move = {}) {
  const moves = [{ id: STARTED / 1000 + 1, map: {}, joined: [], left: [], waiting: [], finished: true, ...move }];
  const ledger = { ...emptyLedger(cluster.observed().hosts[name].cluster), moves };
  const { files } = cluster.machines[name];
  for (const [path, content] of Object.entries(originals))
    files[`/var/lib/kubemend/runs/${RUN}/files${path}`] = content;
  Object.values(cluster.machines)[0].files[LEDGER_FILE] = JSON.stringify(ledger);
  const hosts = { [name]: { saved: Object.keys(originals), created: [], objects: [], data: [] } };
  return planRollback(parseDeclaration({ nodes: cluster.nodes }).spec, cluster.observed(), [{ id: RUN, hosts }]);
}

test.each([
  ["an address", { map: { "10.0.9.1": "10.0.1.1" } }],
  ["the endpoint", { endpoint: { from: "a:6443", to: "b:6443" } }],
])("on RKE2 a change of %s is left to another `up`, even if none of RKE2's files followed", (_, move) => {
  expect(refusalsOf(rollbackOf(new Rke2Cluster(), "s2", HOSTS, move))).toEqual([
    expect.stringMatching(/changed addresses.*run `pulumi up`/),
  ]);
});

test.each([CONFIG, `${CONFIG}.d/kubemend.yaml`, "/etc/default/rke2-agent"])("on RKE2 %s is not put back", (path) => {
  const rollback = rollbackOf(new Rke2Cluster(), "a1", { [path]: "server: https://10.0.1.9:9345\n" });
  expect(refusalsOf(rollback)).toEqual([expect.stringContaining(`RKE2's own ${path}`)]);
});

test("on RKE2 other files go back, and RKE2 runs on", () => {
  const rollback = rollbackOf(new Rke2Cluster(), "s2", HOSTS);
  expect(rollback.refusals).toEqual([]);
  expect(stepsOf(rollback, updateHost)).toMatchObject([
    { node: "s2", restart: [], edits: [{ path: "/etc/hosts", from: expect.stringContaining(RUN), changes: [] }] },
  ]);
});

test.each(["/etc/hosts", SYSCONFIG])("on OKD %s is not put back behind the playbooks' backs", (path) => {
  const rollback = rollbackOf(new OkdCluster(), "w1.example.com", { [path]: "# as it was\n" });
  expect(refusalsOf(rollback)).toEqual([expect.stringMatching(/playbooks.*cannot be rolled back.*run `pulumi up`/)]);
});
