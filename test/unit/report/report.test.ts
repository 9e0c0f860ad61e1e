import { describe, expect, test } from "vitest";
import { awaitApi } from "../../../provider/operations/api/await-api.ts";
import { drainApiServer } from "../../../provider/operations/api/drain-api-server.ts";
import { fenced, plain } from "../../../provider/report/markdown.ts";
import { drawChange } from "../../../provider/report/mermaid.ts";
import { Cluster, HAPROXY, MASTER } from "../support/cluster.ts";
import { API_MANIFEST, K } from "../support/kubeadm-files.ts";
import { MovingCluster, NETPLAN } from "../support/moving-cluster.ts";
import { OkdCluster } from "../support/okd-cluster.ts";
import { consentOffered, is } from "../support/plans.ts";
import { readingOf, reportOf, sectionOf } from "../support/readings.ts";
import { Rke2Cluster, TOKEN } from "../support/rke2-cluster.ts";

const NETWORK = { network: { prefix: 24, gateway: "10.0.2.254" } };
const fileOf = (report, node, path) => sectionOf(report, `### ${node}`).split(`**${path}**`)[1].split("\n**")[0];
const downtimeOf = (...args) => sectionOf(reportOf(...args), "## Expected downtime");
const numberOf = (plan, test) => plan.stages.findIndex((stage) => stage.some(test)) + 1;

describe("files", () => {
  test("a move shows each changed address with its line, and a certificate's names", () => {
    const report = reportOf(new Cluster().move({ master2: "10.0.2.2" }));
    expect(fileOf(report, "lb", HAPROXY).trim()).toBe("- line 4: 10.0.1.2 => 10.0.2.2");
    expect(fileOf(report, "master2", `${K}/pki/apiserver.crt`)).toMatch(/\n-10\.0\.1\.2\n[^]*\+10\.0\.2\.2\n/);
    expect(report).toMatch(/^\| master2 \| 10\.0\.1\.2; .*etcd is down \| 10\.0\.2\.2; .*moves \|$/m);
  });

  test("a blank host's new files show how they differ from the sibling's, and no key of the cluster is anywhere", () => {
    const cluster = new Cluster().wipe("master2");
    const manifest = cluster
      .read("master1", API_MANIFEST)
      .replace("- kube-apiserver\n", "$&    - --oidc-secret=hunter\n");
    const report = reportOf(cluster.write("master1", { [API_MANIFEST]: manifest }));
    expect(fileOf(report, "master2", API_MANIFEST)).toMatch(
      /from master1, and changed[^]*: 10\.0\.1\.1 => 10\.0\.1\.2/,
    );
    expect(fileOf(report, "master2", `${K}/pki/sa.key`).trim()).toBe("Copied from master1.");
    const encoded = Object.values(cluster.machines.master1.files)
      .join()
      .match(/[A-Za-z\d+/]{60}/g);
    for (const secret of ["hunter", "BEGIN", ...encoded]) expect(report).not.toContain(secret);
  });

  test("a live move shows the network's files, and the balancer as it ends up", () => {
    const report = reportOf(new MovingCluster().declareAll(), NETWORK);
    expect(fileOf(report, "worker1", NETPLAN)).toContain("10.0.1.21 => 10.0.2.21");
    expect(fileOf(report, "lb", HAPROXY).match(/^- .*/gm)).toEqual(
      [1, 2, 3].map((n) => `- line ${n + 2}: 10.0.1.${n} => 10.0.2.${n}`),
    );
    expect(report).toContain("| (the endpoint) | 10.0.1.100:6443 | 10.0.2.100:6443 |");
  });

  test("a file that the search found shows without the password on its changed line", () => {
    const cluster = new Cluster().move({ worker1: "10.0.2.21" });
    const path = "/etc/app.conf";
    const files = [{ path, aliases: [path], content: "db=pg://me:hunter@10.0.1.21/a\n", hash: "" }];
    const scan = { hosts: { lb: { files, binary: 0, large: 0 } } };
    const report = reportOf(cluster, { rewrite: [`lb:${path}`] }, { scan });
    expect(fileOf(report, "lb", path).trim()).toBe("- line 1: 10.0.1.21 => 10.0.2.21");
    expect(report).not.toContain("hunter");
  });

  test.each([
    "tcp-check send AUTH\\ hunter\\r\\n",
    "alias db='mysql -uroot -phunter -h db'",
    "define('DB_PASSWORD', 'hunter');",
    '<property name="password" value="hunter"/>',
    "ETCDCTL_USER=root:hunter",
    "sentinel auth-pass mymaster hunter",
    "hunter",
  ])("%j shows neither beside a changed line nor on one", (secret) => {
    const cluster = new Cluster().move({ master2: "10.0.2.2" });
    const text = `${secret}\n10.0.1.2 10.9.9.9 ${secret}\n${secret}\n`;
    const report = reportOf(cluster.write("lb", { [HAPROXY]: text + cluster.read("lb", HAPROXY) }));
    expect(fileOf(report, "lb", HAPROXY).match(/^- .*/gm)).toEqual(
      [2, 7].map((n) => `- line ${n}: 10.0.1.2 => 10.0.2.2`),
    );
    expect(report).not.toMatch(/hunter|10\.9\.9\.9/);
  });

  test("a line that goes shows as its number and address", () => {
    const report = reportOf(new Cluster().declare("master2", { state: "absent" }));
    expect(fileOf(report, "lb", HAPROXY).trim()).toBe("- line 4: removed, with 10.0.1.2");
  });

  test("RKE2's new settings show without the token", () => {
    const report = reportOf(new Rke2Cluster().wipe("s2"));
    expect(sectionOf(report, "### s2")).toMatch(/new line \d+: added, with 10\.0\.1\.2\n/);
    expect(report).toContain("tested against a stand-in");
    for (const secret of [TOKEN, "secret-of-"]) expect(report).not.toContain(secret);
  });

  test("OKD's inventory shows without its passwords", () => {
    const cluster = new OkdCluster().add("w2", "10.0.1.22");
    cluster.inventory = cluster.inventory.replace(" # rack 1", " ansible_ssh_pass=hunter");
    const report = reportOf(cluster, { inventory: { host: "m1.example.com", file: "/etc/ansible/hosts" } });
    expect(fileOf(report, "m1.example.com", "/etc/ansible/hosts")).toMatch(/new line \d+: added/);
    expect(report).not.toContain("hunter");
    expect(sectionOf(report, "## Expected downtime")).toContain("runs the installer");
  });
});

describe("downtime", () => {
  test.each([
    ["a wiped master of three", new Cluster().wipe("master2"), {}],
    ["a live move of three masters", new MovingCluster().declareAll(), NETWORK],
    ["a second master", new Cluster({ masters: 1 }).add("master2", "10.0.1.2", MASTER), {}],
  ])("%s costs no API", (_, cluster, settings) => {
    expect(downtimeOf(cluster, settings)).toContain("The API stays up");
  });

  test("a cluster that is down stays so until its API servers are awaited", () => {
    const lost = new Cluster().wipe("master2").wipe("master3");
    const settings = { acceptDataLoss: consentOffered(lost.plan()) };
    const until = numberOf(lost.plan(settings), (one) => is(one, awaitApi));
    expect(downtimeOf(lost, settings).match(/The API.*/g)).toEqual([
      `The API is down now, and until step ${until} is done: too few etcd members run for a quorum.`,
    ]);
  });

  test.each([1, 2])("a live move of %i masters pauses once for each", (masters) => {
    const pauses = downtimeOf(new MovingCluster({ masters }).declareAll(), NETWORK).match(/The API is down from step/g);
    expect(pauses).toHaveLength(masters);
  });

  test("clients that dial one master lose the API in its turn", () => {
    const cluster = new MovingCluster({ balancer: false }).declareAll();
    const { plan } = readingOf(cluster, NETWORK);
    const [from, until] = [drainApiServer, awaitApi].map((operation) =>
      numberOf(plan, (step) => is(step, operation) && step.node === "master1"),
    );
    expect(downtimeOf(cluster, NETWORK)).toContain(`have no API from step ${from} until step ${until} is done`);
  });

  test("a departure names its drain, and what stops", () => {
    const text = downtimeOf(new Cluster().declare("master3", { state: "absent" }));
    expect(text).toMatch(/stays up[^]*evicts the pods of master3[^]*stops kube-apiserver/);
  });
});

test("a refusal and a hold show, and promise no step", () => {
  const refused = reportOf(new Cluster().wipe("master2").wipe("master3"));
  expect(sectionOf(refused, "## Problems to settle first")).toContain("acceptDataLoss");
  expect(refused).toMatch(/^\| master2 \| .*blank \| .*rejoins \|$/m);
  const held = reportOf(new Cluster().powerOff("master2", "master3"));
  expect(sectionOf(held, "## Waiting for")).toContain("master2");
  for (const report of [refused, held]) expect(report).not.toMatch(/## Steps|## Files|\*\*Ready/);
});

test("text stays text", () => {
  expect(plain("1. a|b `c` <i>[d](e) *f* &amp;\n# g")).toBe("1\\. a\\|b \\`c\\` \\<i>\\[d\\](e) \\*f\\* \\&amp; \\# g");
  expect(fenced("diff", " ````\n+a")).toBe("`````diff\n ````\n+a\n`````");
  const shape = { boxes: [{ name: '"]`<b>|#;', address: "", roles: [] }] };
  expect(drawChange(shape, shape)).toContain('before_0["#34;#93;#96;#60;b#62;#124;#35;#59;"]');
});

test("control characters in a file's name are spelt out", () => {
  const cluster = new Cluster().move({ worker1: "10.0.2.21" });
  const report = reportOf(cluster.write("lb", { "/etc/haproxy/\x1b[2J\x9b\x07.cfg": "10.0.1.21\n" }));
  expect(report).toContain("/etc/haproxy/\\\\u001b\\[2J\\\\u009b\\\\u0007.cfg");
});

test("the picture of a large cluster folds the workers to which nothing happens", () => {
  const boxes = Array.from({ length: 200 }, (_, n) => ({ name: `w${n}`, address: "", roles: ["worker"] }));
  const picture = drawChange({ boxes }, { boxes: boxes.with(150, { ...boxes[150], tone: "changed" }) });
  expect(picture.match(/w150|and 188 more/g)).toEqual(["and 188 more", "w150", "and 188 more"]);
});
