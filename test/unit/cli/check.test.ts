import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { repairCommands } from "../../../provider/cli/check/commands.ts";
import { describeCheck } from "../../../provider/cli/check/describe.ts";
import { loadObservation, readObservation, writeObservation } from "../../../provider/cli/check/saved.ts";
import { summarise } from "../../../provider/cli/status/summary.ts";
import { makePlan } from "../../../provider/engine.ts";
import { pemBlocksIn } from "../../../provider/formats/certificate.ts";
import { describeFindings } from "../../../provider/plan/print.ts";
import { healthOf } from "../../../provider/plan/result.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster, HAPROXY } from "../support/cluster.ts";
import { KUBELET_UNIT } from "../support/kubeadm-files.ts";
import { OkdCluster } from "../support/okd-cluster.ts";
import { authority } from "../support/pki.ts";
import { consentOffered, faultsOf } from "../support/plans.ts";
import { scratchFolder } from "../support/scratch.ts";

const scratch = scratchFolder();
const SECRET = "Zq9hunter2xT";
const SCHEDULER = "/etc/kubernetes/manifests/kube-scheduler.yaml";

const observationOf = (cluster) => ({ ...parseDeclaration({ nodes: cluster.nodes }), observed: cluster.observed() });
const planOf = ({ spec, observed }) => makePlan(spec, observed);

/** With all that it holds in base64. */
function decoded(text) {
  const inner = (text.match(/[A-Za-z\d+/]{40,}/g) ?? []).map((data) => Buffer.from(data, "base64").toString("latin1"));
  return [text, ...inner.filter((one) => /^[\n -~]{20}/.test(one)).map(decoded)].join("\n");
}

const withTraits = (name, traits) => (cluster) => ((cluster.machines[name].traits = traits), cluster);

const INCIDENTS = {
  nothing: [(cluster) => cluster],
  "a wiped master": [(cluster) => cluster.wipe("master2"), "is blank"],
  "a move": [(cluster) => cluster.move({ master1: "10.0.2.1", master2: "10.0.2.2" }), "Moved"],
  "a clock 8 years behind": [withTraits("worker1", { clockOffset: -8 * 365 * 864e5 }), "its clock says"],
  swap: [withTraits("worker1", { swap: true }), "swap is on"],
  "a full disk": [withTraits("master1", { freeBytes: 0 }), "is full"],
  "a kubelet two versions ahead": [withTraits("worker1", { kubeletVersion: "v1.36.0" }), "v1.36.0"],
  "a key that does not fit": [
    (cluster) => cluster.write("master1", { "/etc/kubernetes/pki/apiserver.key": authority("other").key }),
    "apiserver",
  ],
  "a key that is cut short": [
    (cluster) =>
      cluster.write("master1", { "/etc/kubernetes/pki/apiserver.key": authority("other").key.slice(0, 150) }),
    "apiserver.key",
  ],
};

test.each(Object.entries(INCIDENTS))("%s is named, and a saved file gives the same diagnosis", (_, [cause, text]) => {
  const live = observationOf(cause(new Cluster().adopt()));
  const saved = writeObservation(live);
  const [plan, again] = [planOf(live), planOf(readObservation(saved))];
  expect(describeCheck(summarise({ ...live, plan }), plan, "", [])).toContain(text ?? "The cluster is healthy.");
  expect(describeFindings(plan)).toContain(text ?? "healthy");
  expect([describeFindings(again), again.risks, healthOf(again)]).toEqual([
    describeFindings(plan),
    plan.risks,
    text ? "unhealthy" : "healthy",
  ]);
  const pieces = Object.values(live.observed.hosts).flatMap(({ files }) =>
    Object.values(files).flatMap(({ content }) => pemBlocksIn(content).key?.split("\n").slice(-3, -2) ?? []),
  );
  expect(pieces).not.toEqual([]);
  const whole = decoded(saved);
  expect(["PRIVATE KEY", ...pieces].filter((piece) => whole.includes(piece))).toEqual([]);
});

const inManifest = (lines) => (cluster) => ({
  [SCHEDULER]: cluster.read("master1", SCHEDULER).replace(/( *- )kube-scheduler\n/, lines),
});
const inUnit = (line) => (cluster) => {
  const [path] = Object.keys(KUBELET_UNIT);
  return { [path]: `${cluster.read("master1", path)}\n${line}\n` };
};
const file = (path, content) => () => ({ [path]: content });
const inKubeconfig = (user) => file("/root/.kube/config", `clusters: []\nusers:\n- name: a\n  user:\n    ${user}\n`);

test.each(
  Object.entries({
    "a flag": inManifest(`$&$1--oidc-client-secret=${SECRET}\n`),
    "a flag's next word": inManifest(`$&$1--vault-token\n$1${SECRET}\n`),
    "a flag that does not say so": inManifest(`$&$1--licence=${SECRET}\n`),
    "the next word of such a flag": inManifest(`$&$1--licence\n$1${SECRET}\n`),
    "such a flag in a unit": inUnit(`Environment="KUBELET_EXTRA_ARGS=--v=2 --licence ${SECRET}"`),
    "a login in a URL": inManifest(`$&$1--url=https://me:a/b@${SECRET}@example.test/\n`),
    "a comment": inManifest(`$&# the old one was ${SECRET}\n`),
    "a pod's variable": file(
      "/etc/kubernetes/manifests/agent.yaml",
      `kind: Pod\nspec:\n  env:\n  - name: DB\n    value: ${SECRET}\n`,
    ),
    "a pod's variable, value first": file(
      "/etc/kubernetes/manifests/agent.yaml",
      `kind: Pod\nspec:\n  env:\n  - {value: "${SECRET}", name: DB}\n`,
    ),
    "another pod's command": file(
      "/etc/kubernetes/manifests/agent.yaml",
      `kind: Pod\nmetadata: {name: agent}\nspec:\n  containers:\n  - command: [mysql, -p${SECRET}]\n`,
    ),
    "a pod in JSON": file(
      "/etc/kubernetes/manifests/agent.json",
      JSON.stringify({ env: [{ name: "DB", value: SECRET }] }),
    ),
    "a unit's variable": inUnit(`Environment="A=1" "LICENCE=${SECRET}"`),
    "a unit's variable with spaces": inUnit(`Environment="LICENCE=two words ${SECRET}"`),
    "a unit's proxy": inUnit(`Environment=HTTPS_PROXY=http://me:${SECRET}@proxy:3128`),
    "a unit's other command": inUnit(`ExecStartPre=/usr/bin/docker login -u me -p ${SECRET}`),
    "a kubeconfig's token": inKubeconfig(`token: ${SECRET}`),
    "a kubeconfig's plugin": inKubeconfig(`exec: {args: [${SECRET}]}`),
    "a kubeconfig that does not parse": file(
      "/etc/kubernetes/scheduler.conf",
      `{{ users\n token:\n   ${SECRET}\n client-key-data: ${btoa(SECRET.repeat(9))}`,
    ),
    "a file of tokens": file("/etc/kubernetes/pki/tokens.csv", `${SECRET},admin,1\n`),
    "kubeadm's settings": file("/etc/kubernetes/kubeadm-config.yaml", `certificateKey: ${SECRET}\n`),
    "haproxy's users": file(
      HAPROXY,
      `listen stats\n  stats auth admin:${SECRET}\n  user a insecure-password ${SECRET}\n`,
    ),
    "keepalived's password": file(
      "/etc/keepalived/keepalived.conf",
      `authentication {\r\n auth_pass ${SECRET}\r\n}\r\n`,
    ),
    "keepalived's check": file(
      "/etc/keepalived/keepalived.conf",
      `vrrp_script a {\n script "curl -u me:${SECRET} localhost"\n}\n`,
    ),
    "a registry's login": file(
      "/etc/containerd/config.toml",
      `[a.auth]\n  password = "${SECRET}"\n  auth = '${SECRET}'\n  authorization = ["Basic ${SECRET}"]\n`,
    ),
    "a mount's password": file("/etc/fstab", `//nas/a /mnt cifs user=me,password=${SECRET},ro 0 0\n`),
    "a shell's variable": file("/root/.bashrc", `export NO_PROXY=a\nmysql -p${SECRET}\n`),
  }),
)("a saved file does not hold the secret in %s", (_, files) => {
  const cluster = new Cluster();
  const observation = observationOf(cluster.write("master1", files(cluster)));
  const before = observation.observed.hosts.master1.files;
  const [path] = Object.keys(files(new Cluster()));
  expect(before[path].content).toContain(SECRET);
  const saved = writeObservation(observation);
  expect(decoded(saved)).not.toContain(SECRET);
  expect(saved).not.toContain(before[path].hash);
});

test("keys for encryption at rest are masked, and stay equal or different", () => {
  const path = "/etc/kubernetes/pki/encryption.yaml";
  const server = "/etc/kubernetes/manifests/kube-apiserver.yaml";
  const cluster = new Cluster();
  for (const [name, secret] of [
    ["master1", "/a/b"],
    ["master2", "c2Vj"],
    ["master3", "c2Vj"],
  ]) {
    cluster.write(name, {
      [server]: cluster
        .read(name, server)
        .replace(/( *- )kube-apiserver\n/, `$&$1--encryption-provider-config=${path}\n`),
      [path]: `kind: EncryptionConfiguration\nresources:\n- resources: [secrets]\n  providers:\n  - aescbc: {keys: [{secret: ${secret}${SECRET}, name: one}]}\n`,
    });
  }
  const saved = writeObservation(observationOf(cluster));
  expect(decoded(saved)).not.toContain(SECRET);
  expect(faultsOf(planOf(readObservation(saved)))).toEqual([
    expect.stringContaining("master1 differs from master2 and master3"),
  ]);
});

test.each([
  ["", "not JSON"],
  ['{"format": "kubemend check", "version": 1, "sett', "cut short"],
  ["[]", "not written by"],
  ['{"format": "kubemend check", "version": 2}', "newer kubemend"],
  ['{"format": "kubemend check", "version": 1, "settings": {}, "observed": {}}', "damaged at observed"],
])("the file %j is refused with its cause", (content, cause) => {
  const path = join(scratch, "seen.json");
  writeFileSync(path, content);
  expect(() => loadObservation(path)).toThrow(cause);
});

test("a saved file loads with a byte-order mark and CRLF", () => {
  const path = join(scratch, "seen.json");
  writeFileSync(path, `\uFEFF${writeObservation(observationOf(new Cluster())).replaceAll("\n", "\r\n")}`);
  expect(healthOf(planOf(loadObservation(path)))).toBe("healthy");
});

test("the commands quote what was typed, and carry the line that a refusal asks for", () => {
  const plan = new Cluster().adopt().wipe("master2").wipe("master3").plan();
  expect(repairCommands(plan, ["root@m1"], { identity: "my key; id" })).toEqual([
    "npx kubemend adopt root@m1 --identity 'my key; id' --stack prod",
    `pulumi config set kubemend:acceptDataLoss ${consentOffered(plan)}`,
    "pulumi up",
  ]);
});

test("no command is offered for what only a person can mend", () => {
  expect(
    repairCommands(withTraits("master1", { freeBytes: 0 })(new Cluster().adopt()).plan(), ["root@m1"], {}),
  ).toEqual([]);
});

test.each(["3.9", "3.11"])("a healthy OKD %s is healthy when it is loaded too", (version) => {
  const live = observationOf(new OkdCluster(version));
  const plans = [live, readObservation(writeObservation(live))].map(planOf);
  expect(plans.map((plan) => [healthOf(plan), plan.refusals])).toEqual(Array(2).fill(["healthy", []]));
});

test.each([
  "abcdef.0123456789abcdef",
  "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.c2lnbmF0dXJl",
  `K10${"0f".repeat(32)}::server:${SECRET}`,
  `Bearer ${SECRET}${SECRET}`,
  Buffer.alloc(32, SECRET).toString("base64"),
])("%s in a component's last errors is not saved", (secret) => {
  const live = observationOf(new Cluster().adopt());
  const errors = [`Error: "${secret}" is not accepted by 10.0.1.1:6443 for /etc/kubernetes/kubelet.conf`];
  const chains = { worker1: { disks: [], dials: [], traces: { kubelet: { errors } } } };
  const saved = writeObservation({ ...live, observed: { ...live.observed, chains } });
  expect(readObservation(saved).observed.chains.worker1.traces.kubelet.errors).toEqual([
    expect.stringMatching(
      /^Error: "(Bearer )?masked-\w+" is not accepted by 10.0.1.1:6443 for \/etc\/kubernetes\/kubelet.conf$/,
    ),
  ]);
});
