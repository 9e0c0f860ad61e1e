import { X509Certificate } from "node:crypto";
import { describe, expect, test } from "vitest";
import { authoritiesIn, daysLeft } from "../../../provider/analyze/files/authorities.ts";
import { workingHostOf } from "../../../provider/analyze/last-working.ts";
import { authorityIn, markOf } from "../../../provider/formats/certificate.ts";
import { WORKING_FILE } from "../../../provider/formats/last-working.ts";
import { LEDGER_FILE } from "../../../provider/formats/ledger.ts";
import { extendAuthority } from "../../../provider/formats/signing.ts";
import { joinMember } from "../../../provider/operations/etcd/join-member.ts";
import { render, renderCopy } from "../../../provider/operations/files/render.ts";
import { restoreFiles } from "../../../provider/operations/files/restore-files.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster } from "../support/cluster.ts";
import { API_MANIFEST, ETCD_MANIFEST, K, PKI } from "../support/kubeadm-files.ts";
import { authority, leaf } from "../support/pki.ts";
import { changesTo, detailsOf, faultsOf, membershipChanges, restoredPaths, stepsOf, runOf } from "../support/plans.ts";

const said = ({ refusals, warnings }) => [...refusals, ...warnings].map(describeProblem).join("\n");
const lose = (cluster, node, ...paths) =>
  cluster.write(node, Object.fromEntries(paths.map((path) => [path, undefined])));
const issuedIn = (plan) => stepsOf(plan, restoreFiles).flatMap(({ issue = [] }) => issue);
const lone = () => new Cluster({ masters: 1, balancer: false }).adopt();

function noted(cluster, node) {
  const host = cluster.observed().hosts[node];
  return cluster.write(node, { [WORKING_FILE]: JSON.stringify(workingHostOf(host, host.ledger, cluster.now)) });
}

test("the notes of an `up` hold no key", () => {
  const { files } = JSON.parse(noted(lone(), "master1").read("master1", WORKING_FILE));
  expect(Object.keys(files)).toEqual(expect.arrayContaining([API_MANIFEST, `${PKI}/sa.key`, `${K}/admin.conf`]));
  expect(
    Object.values(files)
      .map(({ base64 = "" }) => atob(base64))
      .join(),
  ).not.toMatch(/PRIVATE KEY|client-key-data/);
});

test("a lost certificate of a master that has moved is issued for where it is now, and for no sibling", () => {
  const plan = lose(new Cluster().adopt().move({ master2: "10.0.2.2" }), "master2", `${PKI}/apiserver.crt`).plan();
  const [{ names, newKey }] = issuedIn(plan);
  expect(names).toEqual(expect.arrayContaining(["master2", "10.0.2.2", "10.96.0.1", "10.0.1.100", "kubernetes"]));
  expect(names.filter((name) => /master[13]|10\.0\.1\.[123]$/.test(name))).toEqual([]);
  expect([newKey, membershipChanges(plan)]).toEqual([false, []]);
});

test("the only master gets its certificates from its CA, with no earlier `up`", () => {
  const plan = lose(lone(), "master1", `${K}/scheduler.conf`, `${PKI}/etcd/peer.key`).plan();
  expect(
    issuedIn(plan)
      .map(({ commonName }) => commonName)
      .sort(),
  ).toEqual(["master1", "system:kube-scheduler"]);
});

test("a certificate of another CA is issued again", () => {
  const { certificate, key } = leaf(authority("another cluster"), "/CN=kube-apiserver-etcd-client");
  const stem = `${PKI}/apiserver-etcd-client`;
  const plan = new Cluster()
    .adopt()
    .write("master3", { [`${stem}.crt`]: certificate, [`${stem}.key`]: key })
    .plan();
  expect(faultsOf(plan)).toEqual([`master3: ${stem}.crt is signed by another CA than the cluster's.`]);
});

test("a key is not taken from siblings that disagree, and its reader is not restarted", () => {
  const cluster = lose(new Cluster().adopt(), "master1", `${PKI}/sa.key`).write("master2", {
    [`${PKI}/sa.key`]: authority("odd").key,
  });
  const plan = cluster.move({ master1: "10.0.2.1" }).plan();
  expect(restoredPaths(plan)).toEqual([]);
  expect(said(plan)).toContain(`master1: ${PKI}/sa.key is missing, and no sibling`);
  const restarts = stepsOf(plan, updateHost).flatMap(({ node, restart }) =>
    restart.map(({ name }) => `${node} ${name}`),
  );
  expect(restarts).toContain("master1 etcd");
  expect(restarts).not.toContain("master1 kube-apiserver");
});

test.each([`${PKI}/ca.key`, `${PKI}/sa.key`, `${K}/admin.conf`])("a worker that names %s does not get it", (path) => {
  const settings = `authentication: {x509: {clientCAFile: ${path}}}\n`;
  const plan = new Cluster().adopt().write("worker1", { "/var/lib/kubelet/config.yaml": settings }).plan();
  expect(restoredPaths(plan)).toEqual([]);
  expect(said(plan)).toContain(`worker1: ${path} is missing`);
});

test("a worker's certificate is for its own Node, whatever it held", () => {
  const { certificate } = leaf(authority("kubernetes"), "/O=system:masters/CN=system:node:worker1");
  const plan = new Cluster()
    .adopt()
    .write("worker1", { "/var/lib/kubelet/pki/kubelet-client-current.pem": certificate })
    .plan();
  expect(issuedIn(plan)).toMatchObject([{ commonName: "system:node:worker1", groups: ["system:nodes"], names: [] }]);
});

describe("the only master's manifest", () => {
  test("comes from the last `up`, and then follows a move", () => {
    const plan = lose(noted(lone(), "master1"), "master1", API_MANIFEST).move({ master1: "10.0.2.1" }).plan();
    expect(restoredPaths(plan)).toEqual([`master1 ${API_MANIFEST}`]);
    expect(changesTo(plan, "master1", API_MANIFEST)).toMatchObject([{ map: { "10.0.1.1": "10.0.2.1" } }]);
  });

  test("does not come from before an upgrade", () => {
    const cluster = lose(noted(lone(), "master1"), "master1", API_MANIFEST);
    cluster.machines.master1.version = "v1.35.0";
    expect(restoredPaths(cluster.plan())).toEqual([]);
  });
});

describe.each(["ec", "rsa"])("an extended CA with a key of the type %s", (type) => {
  test("is the same CA, vouches for what it has signed, and is found in old snapshots", async () => {
    const ca = authority("old", { type });
    const notAfter = Date.UTC(2047, 0, 1);
    const extended = new X509Certificate(await extendAuthority(ca, notAfter));
    const signed = new X509Certificate(leaf(ca, "/CN=earlier").certificate);
    expect([Date.parse(extended.validTo), authorityIn(extended.toString())]).toEqual([
      notAfter,
      authorityIn(ca.certificate),
    ]);
    expect([
      signed.checkIssued(extended),
      signed.verify(extended.publicKey),
      extended.verify(extended.publicKey),
    ]).toEqual([true, true, true]);
    expect(markOf(extended).length).toBeGreaterThanOrEqual(18);
    expect(ca.certificate).toContain(markOf(extended));
    expect(authority("another", { type }).certificate).not.toContain(markOf(extended));
  });
});

test("a CA near its end is extended only on request, in every file that has it", () => {
  const cluster = new Cluster().adopt();
  cluster.now += 3640 * 86_400_000;
  const extending = (plan) =>
    stepsOf(plan, updateHost).flatMap(({ node, edits }) =>
      edits
        .filter(({ changes }) => changes.some(({ kind }) => kind === "extend-authority"))
        .map(({ path }) => `${node} ${path}`),
    );
  expect(extending(cluster.plan())).toEqual([]);
  expect(extending(cluster.plan({ renewCertificates: true }))).toEqual(
    expect.arrayContaining([
      `worker1 ${K}/kubelet.conf`,
      `worker1 ${PKI}/ca.crt`,
      `master2 ${K}/admin.conf`,
      `master3 ${PKI}/etcd/ca.crt`,
    ]),
  );
});

test.each([
  ["has lost its data", []],
  ["has lost its manifest too", [ETCD_MANIFEST]],
])("a member that %s gets the extended CA, which its API server shares, before it joins", (_, lost) => {
  const cluster = lose(new Cluster().adopt(), "master3", ...lost);
  cluster.machines.master3.data = undefined;
  cluster.now += 3640 * 86_400_000;
  const plan = cluster.plan({ renewCertificates: true });
  const steps = plan.stages.flat().filter(({ node }) => node === "master3");
  const beforeJoin = { stages: [steps.slice(0, steps.indexOf(stepsOf(plan, joinMember)[0]) + 1)] };
  const path = `${PKI}/etcd/ca.crt`;
  expect(changesTo(beforeJoin, "master3", path)).toMatchObject([{ kind: "extend-authority" }]);
  expect(changesTo(plan, "master3", path)).toHaveLength(1);
  expect(stepsOf(beforeJoin, updateHost).flatMap(({ restart }) => restart)).toEqual([]);
  expect(changesTo(plan, "master3", `${K}/admin.conf`).map(({ kind }) => kind)).toContain("extend-authority");
});

test.each([
  ["a blank worker", (cluster) => cluster.wipe("worker1"), [`${PKI}/ca.crt`, `${K}/kubelet.conf`]],
  ["a blank master", (cluster) => cluster.wipe("master2"), [`${PKI}/etcd/ca.crt`, `${K}/admin.conf`]],
  ["a new master", (cluster) => cluster.add("master4", "10.0.1.4"), [`${PKI}/ca.crt`, `${K}/scheduler.conf`]],
])("%s is given the extended CAs, and no copy of them as they were", async (_, happen, paths) => {
  const cluster = happen(new Cluster().adopt());
  cluster.now += 3640 * 86_400_000;
  const observed = cluster.observed();
  const run = runOf(observed);
  const copies = cluster
    .plan({ renewCertificates: true })
    .stages.flat()
    .flatMap(({ copy }) => copy ?? []);
  const writes = (await Promise.all(copies.map((copy) => renderCopy(run, copy)))).flat();
  const written = writes.flatMap(({ path, content }) => authoritiesIn(content).map((ca) => ({ ...ca, path })));
  expect(written.map(({ path }) => path)).toEqual(expect.arrayContaining(paths));
  expect(written.filter((ca) => daysLeft(ca, cluster.now) < 3650)).toEqual([]);
});

test("what a run signs after it has extended a CA does not end when that CA once did", async () => {
  const [ca, path] = [authority("kubernetes"), `${PKI}/apiserver.crt`];
  const cluster = new Cluster().write("master1", { [path]: leaf(ca, "/CN=long", [], { days: 5000 }).certificate });
  const run = runOf(cluster.observed());
  const host = run.observed.hosts.master1;
  const daysOfSigned = async () => {
    const signing = { kind: "sign", authority: host.cluster, names: ["master1"] };
    const [{ content }] = await render(run, host, [{ path, changes: [signing] }]);
    return Math.round((new X509Certificate(content).validToDate - Date.now()) / 86_400_000);
  };
  expect(await daysOfSigned()).toBe(3650);
  const extending = { kind: "extend-authority", authority: host.cluster, notAfter: Date.now() + 7300 * 86_400_000 };
  await render(run, host, [{ path: `${PKI}/ca.crt`, changes: [extending] }]);
  expect(await daysOfSigned()).toBe(5000);
});

test("the plan names the file of a key that is made anew", () => {
  const plan = lose(new Cluster().adopt(), "master2", `${PKI}/apiserver.crt`, `${PKI}/apiserver.key`).plan();
  expect(detailsOf(stepsOf(plan, restoreFiles)).join()).toContain(`with a new key in ${PKI}/apiserver.key`);
});

test.each([
  ["has no process", {}, ["kubelet"]],
  ["runs", { kubelet: 2000 }, []],
])("where a member joins again and the kubelet %s, only a kubelet in need is started first", (_, startedAt, first) => {
  const cluster = new Cluster().adopt();
  cluster.machines.master3.data = undefined;
  const { hosts } = cluster.observed();
  const plan = cluster.plan({}, { hosts: { ...hosts, master3: { ...hosts.master3, startedAt } } });
  const steps = plan.stages.flat().filter(({ node }) => node === "master3");
  const beforeJoin = steps.slice(0, steps.indexOf(stepsOf(plan, joinMember)[0]));
  expect(beforeJoin.flatMap(({ restart = [] }) => restart.map(({ name }) => name))).toEqual(first);
});

test("a ledger that names the cluster by its CA's fingerprint counts", () => {
  const cluster = new Cluster().adopt();
  const { fingerprint256 } = new X509Certificate(authority("kubernetes").certificate);
  for (const node of Object.keys(cluster.nodes))
    cluster.write(node, {
      [LEDGER_FILE]: JSON.stringify({ ...JSON.parse(cluster.read(node, LEDGER_FILE)), cluster: fingerprint256 }),
    });
  expect(cluster.plan().stages).toEqual([]);
});
