import { createPrivateKey, createPublicKey } from "node:crypto";
import { describe, expect, test } from "vitest";
import { verify } from "../../../provider/operations/verify.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster } from "../support/cluster.ts";
import { API_MANIFEST, K, PKI, yaml } from "../support/kubeadm-files.ts";
import { authority } from "../support/pki.ts";
import { faultsOf, operationsOf } from "../support/plans.ts";

const MASTERS = ["master1", "master2", "master3"];
const ENCRYPTION = `${K}/encryption.yaml`;
const [SECRET, OTHER_SECRET] = ["c2VjcmV0LW9mLXRoZS1jbHVzdGVy", "YW5vdGhlci1zZWNyZXQtZW50aXJl"];
const tokens = authority("kubernetes-tokens").key;
const stranger = authority("stranger");
const publicKey = (key) => createPublicKey(key).export({ type: "spki", format: "pem" });
const aes = (...keys) => ({ aescbc: { keys: keys.map(([name, secret]) => ({ name, secret })) } });
const settings = (providers, resources = ["secrets", "configmaps"]) => ({ resources: [{ resources, providers }] });
const USUAL = settings([aes(["a", SECRET]), { identity: {} }]);

function addFlag(cluster, name, flag) {
  const manifest = cluster.read(name, API_MANIFEST).replace(/( +- )--secure/, `$1${flag}\n$&`);
  return cluster.write(name, { [API_MANIFEST]: manifest });
}

function clusterOf(masters) {
  const cluster = new Cluster({ masters });
  for (const name of MASTERS.slice(0, masters)) {
    cluster.write(name, { [ENCRYPTION]: yaml(USUAL), [`${PKI}/sa.pub`]: publicKey(tokens) });
    addFlag(cluster, name, `--encryption-provider-config=${ENCRYPTION}`);
    addFlag(cluster, name, `--service-account-key-file=${PKI}/sa.pub`);
  }
  return cluster;
}

const writing = (files) => (cluster) => cluster.write("master1", files);
const encrypting = (...args) => writing({ [ENCRYPTION]: yaml(settings(...args)) });
const templatesIn = (plan) => [...new Set(plan.stages.flat().flatMap(({ copy }) => copy?.sourceNode.name ?? []))];
const said = (problems) => problems.map(describeProblem).join("\n");

describe.each([
  ["signing key", "sa.key", writing({ [`${PKI}/sa.key`]: stranger.key })],
  ["pair of keys", "sa.key", writing({ [`${PKI}/sa.key`]: stranger.key, [`${PKI}/sa.pub`]: publicKey(stranger.key) })],
  ["key for the CA", "pki/ca.key", writing({ [`${PKI}/ca.key`]: stranger.key })],
  ["key for etcd's CA", "etcd/ca.key", writing({ [`${PKI}/etcd/ca.key`]: stranger.key })],
  [
    "bundle of CAs",
    "pki/ca.crt",
    writing({ [`${PKI}/ca.crt`]: authority("kubernetes").certificate + stranger.certificate }),
  ],
  ["encryption key", ENCRYPTION, encrypting([aes(["a", OTHER_SECRET]), { identity: {} }])],
  ["name for the encryption key", ENCRYPTION, encrypting([aes(["b", SECRET]), { identity: {} }])],
  ["first provider", ENCRYPTION, encrypting([{ identity: {} }, aes(["a", SECRET])])],
  ["list of encrypted resources", ENCRYPTION, encrypting(USUAL.resources[0].providers, ["secrets"])],
  ["text for its encryption settings", ENCRYPTION, writing({ [ENCRYPTION]: "resources: [{providers: 7}, [" })],
  [
    "manifest, without encryption",
    "none on master1",
    (cluster) =>
      cluster.write("master1", {
        [API_MANIFEST]: cluster.read("master1", API_MANIFEST).replace(/.*--encryption.*\n/, ""),
      }),
  ],
])("a master with another %s", (_, place, spoil) => {
  test("is named, and nothing is restarted or changed for it", () => {
    const plan = spoil(clusterOf(3).adopt()).plan();
    expect(faultsOf(plan)[0]).toMatch(/^master1 differs from master2 and master3 in /);
    expect(faultsOf(plan).join()).toContain(place);
    expect(operationsOf(plan)).toEqual([verify]);
  });

  test("is not copied from, and the plan holds nothing of the keys", () => {
    const plan = spoil(clusterOf(3)).add("master4", "10.0.1.4").plan();
    expect(templatesIn(plan)).toEqual(["master2"]);
    for (const secret of [SECRET, OTHER_SECRET, ...[tokens, stranger.key].map((key) => key.split("\n")[1])])
      expect(JSON.stringify(plan)).not.toContain(secret);
  });

  test("stops a join when only one other is left to ask", () => {
    const plan = spoil(clusterOf(3)).wipe("master2").plan();
    expect(said(plan.refusals)).toMatch(/master2: .*master1 and master3 differ in .*no majority.* restart /);
    expect(plan.stages).toEqual([]);
  });
});

test.each([
  [
    "a key in another encoding",
    writing({ [`${PKI}/sa.key`]: createPrivateKey(tokens).export({ type: "pkcs8", format: "pem" }) }),
  ],
  [
    "a CA with CRLF endings",
    writing({ [`${PKI}/ca.crt`]: authority("kubernetes").certificate.replaceAll("\n", "\r\n") }),
  ],
  ["no key for etcd's CA", writing({ [`${PKI}/etcd/ca.key`]: undefined })],
  ["its encryption settings as JSON", writing({ [ENCRYPTION]: `\xEF\xBB\xBF${JSON.stringify(USUAL)}` })],
  ["the resources in another order", encrypting(USUAL.resources[0].providers, ["configmaps", "secrets"])],
])("a master with %s is like the others", (_, change) => {
  const plan = change(clusterOf(3)).wipe("master2").plan();
  expect(plan.refusals).toEqual([]);
  expect(faultsOf(plan).join()).not.toContain("differ");
});

test("masters may sign with different keys while each accepts them all, in files of any order", () => {
  const cluster = clusterOf(3).write("master1", {
    [`${PKI}/sa.key`]: stranger.key,
    [`${PKI}/next.pub`]: publicKey(stranger.key),
  });
  addFlag(cluster, "master1", `--service-account-key-file=${PKI}/next.pub`);
  for (const name of ["master2", "master3"])
    cluster.write(name, { [`${PKI}/sa.pub`]: publicKey(stranger.key) + publicKey(tokens) });
  expect(faultsOf(cluster.plan())).toEqual([]);
});

test("a master that has lost a key is passed over, and one other is enough", () => {
  const plan = clusterOf(3)
    .write("master1", { [`${PKI}/sa.key`]: undefined })
    .wipe("master2")
    .plan();
  expect(faultsOf(plan).join()).toContain(`master1: ${PKI}/sa.key is missing`);
  expect(templatesIn(plan)).toEqual(["master3"]);
});

test("a key that does not fit is not copied, however many have it", () => {
  const cluster = clusterOf(3).add("master4", "10.0.1.4");
  for (const name of ["master1", "master2"]) cluster.write(name, { [`${PKI}/sa.key`]: stranger.key });
  expect(said(cluster.plan().refusals)).toContain(`On master2, ${PKI}/sa.key is not the key of ${PKI}/sa.pub`);
});

test("a worker joins while masters differ in what it does not get", () => {
  const plan = clusterOf(2)
    .write("master1", { [`${PKI}/sa.key`]: stranger.key })
    .wipe("worker1")
    .plan();
  expect(plan.refusals).toEqual([]);
  expect(templatesIn(plan)).toHaveLength(1);
});
