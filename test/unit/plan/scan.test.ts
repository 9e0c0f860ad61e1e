import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { readCertificates } from "../../../provider/analyze/host/certificates.ts";
import { makePlan } from "../../../provider/engine.ts";
import { hashOf } from "../../../provider/formats/text.ts";
import { scan } from "../../../provider/observe/scan/scan.ts";
import { restartPods } from "../../../provider/operations/api/restart-pods.ts";
import { rewriteConfiguration } from "../../../provider/operations/api/rewrite-configuration.ts";
import { rewriteNamedObjects } from "../../../provider/operations/api/rewrite-named-objects.ts";
import { rewriteObjects } from "../../../provider/operations/api/rewrite-objects.ts";
import { rewriteNamedFiles } from "../../../provider/operations/host/rewrite-named-files.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { rewriterFor } from "../../../provider/operations/support/rewriter.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster } from "../support/cluster.ts";
import { FILE_STYLES } from "../support/file-styles.ts";
import { API_MANIFEST, PKI } from "../support/kubeadm-files.ts";
import { authority, leaf } from "../support/pki.ts";
import { stepsOf } from "../support/plans.ts";

const [OLD, NEW] = ["10.0.1.50", "10.0.2.50"];
const MOVED = { moved: { [OLD]: NEW } };
const SWAPPED = { moved: { [OLD]: NEW, [NEW]: OLD } };
const FILE = "worker1:/etc/app.conf";
const DAY = 86_400_000;

const healthy = () => new Cluster({ masters: 1, balancer: false }).adopt();
const object = (kind, name, rest) => ({ kind, metadata: { namespace: "shop", name }, ...rest });

/** The plan, had the search found these files on worker1 and these objects. */
function planWith(
  cluster,
  settings,
  { files = { "/etc/app.conf": OLD }, searched = [], unsignable, on = "worker1" } = {},
) {
  const { spec, problems } = parseDeclaration({ nodes: cluster.nodes, ...settings });
  const swept = Object.entries(files).map(([path, content]) => ({
    path,
    aliases: [path],
    content,
    hash: hashOf(content),
  }));
  const hosts = { [on]: { files: swept, binary: 2, large: 1 } };
  const found = { hosts, unsignable, objects: { known: [], recreating: false, searched } };
  const plan = makePlan(spec, { ...cluster.observed(), scan: found }, problems);
  return { ...plan, said: [...plan.refusals, ...plan.warnings].map(describeProblem).join("\n") };
}

const finish = (cluster, settings) => cluster.perform(stepsOf(cluster.plan(settings), saveLedger).at(-1));

test("nothing is read while nothing has moved", async () => {
  const cluster = healthy();
  const observed = cluster.observed();
  const { spec } = parseDeclaration({ nodes: cluster.nodes });
  expect(await scan({ spec }, observed, { search: true })).toBe(observed);
});

test("leftovers are listed without their values, and known places are not", () => {
  const plan = planWith(healthy(), MOVED, {
    files: { "/etc/app.conf": OLD, "/etc/a #b": OLD, "/etc/hosts": `${OLD} nas # 10.0.1.0/24` },
    searched: [
      object("Secret", "db", { data: { url: btoa(`user:hunter2@${OLD}`), blob: btoa(`\0 ${OLD}`) } }),
      object("Deployment", "pinned", { spec: { template: { spec: { nodeName: OLD, nodeSelector: { a: OLD } } } } }),
    ],
  });
  expect(plan.said.match(/^ +- .*/gm).map((line) => line.trim())).toEqual([
    `- ${FILE}  # ${OLD} => ${NEW}`,
    `- "worker1:/etc/a #b"  # ${OLD} => ${NEW}`,
    `- secret/shop/db  # url: ${OLD} => ${NEW}`,
  ]);
  expect(plan.said).toContain("worker1:/etc/hosts: 10.0.1.0/24");
  expect(plan.said).toContain("binary (2) or larger than 1 MiB (1)");
  expect(JSON.stringify(plan)).not.toContain("hunter2");
});

test("a certificate that is replaced with its lost component is no leftover", () => {
  const cluster = new Cluster().adopt().write("master3", { [API_MANIFEST]: undefined });
  const files = { [`${PKI}/apiserver.crt`]: OLD, "/etc/app.conf": OLD };
  const { said } = planWith(cluster, MOVED, { files, on: "master3" });
  expect(said.match(/master3:\/\S+/g)).toEqual(["master3:/etc/app.conf"]);
});

test("a finished move's leftover is no diff until it is named, and is forgotten after 30 days", () => {
  const cluster = finish(healthy(), MOVED);
  cluster.now += 29 * DAY;
  expect(planWith(cluster, MOVED)).toMatchObject({ stages: [], said: expect.stringContaining(FILE) });
  const named = planWith(cluster, { rewrite: [" worker1:/etc//app.conf "] });
  expect(stepsOf(named, rewriteNamedFiles)).toMatchObject([{ node: "worker1", files: [{ path: "/etc/app.conf" }] }]);
  expect(named.said).toBe("");
  cluster.now += 2 * DAY;
  expect(planWith(cluster, MOVED).said).toBe("");
});

test("a leftover follows two moves to the end", () => {
  const cluster = finish(finish(healthy(), MOVED), { moved: { [NEW]: "10.0.3.50" } });
  expect(planWith(cluster, {}).said).toContain(`${OLD} => 10.0.3.50`);
});

test("a swap reaches a named file once, and is no longer listed when it is finished", () => {
  const cluster = healthy().write("worker1", { "/etc/app.conf": OLD });
  expect(planWith(cluster, SWAPPED).said).toContain("Do so before this `up`");
  const settings = { ...SWAPPED, rewrite: [FILE] };
  const plan = planWith(cluster, settings);
  expect(stepsOf(plan, rewriteNamedFiles)).toHaveLength(1);
  cluster.perform(stepsOf(plan, saveLedger)[0]);
  cluster.perform({
    node: "worker1",
    edits: [{ path: "/etc/app.conf", changes: [{ kind: "addresses", map: SWAPPED.moved }] }],
  });
  for (const content of [NEW, `${NEW} # edited`]) {
    const resumed = planWith(cluster, settings, { files: { "/etc/app.conf": content } });
    expect(stepsOf(resumed, rewriteNamedFiles)).toEqual([]);
    expect(resumed.said).not.toContain("app.conf");
  }
  expect(planWith(finish(healthy(), SWAPPED), {}).said).toBe("");
});

test.each([
  ["/etc/app.conf", 1, "which is no place"],
  ["secret/db", 1, "which is no place"],
  ["worker9:/etc/app.conf", 1, "has no worker9"],
  ["job/shop/once", 1, "cannot be changed once it is made"],
  ["worker1:/etc/ap.conf", 0, "lists no such place"],
  ["Secret/shop/none", 0, "lists no such place"],
])("the entry %s gets %i refusals, and the message “%s”", (entry, refusals, message) => {
  const searched = [object("Job", "once", { spec: { template: { spec: { containers: [{ args: [OLD] }] } } } })];
  const plan = planWith(healthy(), { ...MOVED, rewrite: [entry] }, { searched });
  expect(plan.refusals).toHaveLength(refusals);
  expect(plan.said).toContain(message);
});

test("with the API down, the objects' steps are rules", () => {
  const cluster = healthy().move({ master1: "10.0.2.1" });
  const { stages } = cluster.plan({ rewrite: ["secret/shop/db"], restartPods: true });
  const rules = stages.flat().filter(({ title }) => title.startsWith("once the API answers"));
  expect(rules.map(({ operation }) => operation)).toEqual([
    rewriteConfiguration,
    rewriteObjects,
    rewriteNamedObjects,
    restartPods,
  ]);
});

test("kube-proxy restarts after a move when it dials the endpoint by name", () => {
  const cluster = healthy();
  expect(stepsOf(cluster.plan(MOVED), rewriteConfiguration)).toEqual([]);
  cluster.endpoint = "api.example:6443";
  expect(stepsOf(cluster.plan(MOVED), rewriteConfiguration)).toMatchObject([{ staleName: true }]);
});

const ca = authority("own");
const served = leaf(ca, "/CN=registry", ["registry", OLD]).certificate;

function rewriterWith(contents, text) {
  const files = Object.fromEntries(Object.entries(contents).map(([path, content]) => [path, { content }]));
  const pool = {
    hosts: { a: { files, components: {}, ...readCertificates({ files }) } },
    credentials: { caKeys: [] },
  };
  return rewriterFor({ pool }, "the file", [text], MOVED.moved);
}

test.each(FILE_STYLES)("a file with %s changes only in its addresses and its certificate", async (_, style) => {
  const kept = (address, pem) => style(`server ${address}:80 10.0.1.0/24 ${OLD}1\n${pem}${ca.certificate}`);
  const text = kept(OLD, served);
  const edited = (await rewriterWith({ "/ca.crt": ca.certificate, "/ca.key": ca.key }, text))(text);
  const signed = new X509Certificate(edited.slice(edited.indexOf("-----BEGIN")));
  expect(signed.subjectAltName).toBe(`DNS:registry, IP Address:${NEW}`);
  expect(signed.verify(new X509Certificate(ca.certificate).publicKey)).toBe(true);
  expect(edited).toBe(kept(NEW, signed.toString()));
});

test("a certificate is not signed without its CA and that CA's key, and the plan says why", async () => {
  await expect(rewriterWith({}, served)).rejects.toThrow("its CA (CN=own) is on no host");
  await expect(rewriterWith({ "/ca.crt": ca.certificate }, served)).rejects.toThrow("the key of its CA /ca.crt");
  const own = leaf(undefined, "/CN=own", [OLD]).certificate;
  await expect(rewriterWith({}, own)).rejects.toThrow("signed by itself");
  const found = {
    files: { "/etc/app.conf": served },
    unsignable: { [new X509Certificate(served).fingerprint256]: "why" },
  };
  const { refusals } = planWith(healthy(), { ...MOVED, rewrite: [FILE] }, found);
  expect(refusals).toMatchObject([{ found: `The certificate in ${FILE} cannot be signed again: why.` }]);
});

test.each([
  ["/etc/a\nb\r", "worker1:/etc/a\\x0ab\\x0d"],
  ["/etc/\uDCC5\uDCE4", "worker1:/etc/\\xc5\\xe4"],
])("the file %j is listed as %s, and rewritten under that name", (path, place) => {
  const found = { files: { [path]: OLD } };
  expect(planWith(healthy(), MOVED, found).said).toContain(`- ${JSON.stringify(place)}`);
  expect(stepsOf(planWith(healthy(), { ...MOVED, rewrite: [place] }, found), rewriteNamedFiles)).toMatchObject([
    { files: [{ path }] },
  ]);
});
