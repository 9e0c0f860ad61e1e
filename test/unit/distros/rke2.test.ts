import { describe, expect, test } from "vitest";
import { configOf } from "../../../provider/installers/rke2/config.ts";
import {
  archiveRke2Data,
  forgetPassword,
  joinRke2,
  uninstallRke2,
} from "../../../provider/installers/rke2/operations.ts";
import { receiveSnapshot, resetCluster } from "../../../provider/installers/rke2/reset.ts";
import { removeMember } from "../../../provider/operations/etcd/remove-member.ts";
import { updatePeerUrls } from "../../../provider/operations/etcd/update-peer-urls.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { FILE_STYLES } from "../support/file-styles.ts";
import { changesTo, consentOffered, faultsOf, planned, stepsOf } from "../support/plans.ts";
import { CONFIG, DATA, PEER, Rke2Cluster, TOKEN } from "../support/rke2-cluster.ts";

const DROP_IN = `${CONFIG}.d/kubemend.yaml`;
const url = (address) => `https://${address}:9345`;
const refusalsOf = (plan) => plan.refusals.map(describeProblem).join("\n");
const setupOf = (plan, name) => stepsOf(plan, joinRke2, resetCluster).find(({ node }) => node === name).setup;
const serverSet = (edits) => edits.flatMap(({ changes }) => changes).find(({ name }) => name === "server")?.value;
const consented = (cluster, settings = {}, observed = {}) =>
  cluster.plan({ ...settings, acceptDataLoss: consentOffered(cluster.plan(settings, observed)) }, observed);

const SHORT = new Map([
  [archiveRke2Data, "retire"],
  [joinRke2, "join"],
  [resetCluster, "reset"],
  [uninstallRke2, "uninstall"],
  [forgetPassword, "forget-password"],
  [receiveSnapshot, "send-snapshot"],
  [removeMember, "remove"],
]);
const outline = (plan) =>
  stepsOf(plan, updateHost, ...SHORT.keys()).map(
    ({ operation, node, name, restart }) =>
      `${SHORT.get(operation) ?? (restart.length > 0 ? "restart" : "edit")} ${node ?? name}`,
  );

test("a healthy cluster is left alone, and its plan says how RKE2 was tested", () => {
  const plan = new Rke2Cluster().plan();
  expect([faultsOf(plan), plan.refusals, outline(plan)]).toEqual([[], [], []]);
  expect(plan.caveat).toContain("tested against a stand-in");
});

test("settings are merged as RKE2 does it", () => {
  const cluster = new Rke2Cluster().write("s1", {
    "/etc/default/rke2-server": "RKE2_URL=https://lb:9345\nRKE2_TOKEN=loses\n",
    [`${CONFIG}.d/b.yml`]: "tls-san+: [c]\ntoken: last\n",
    [`${CONFIG}.d/c.yaml.bak`]: "token: ignored\n",
    [CONFIG]: '"tls-san": a\ntoken: first\n',
  });
  expect(configOf(cluster.observed().hosts.s1)).toMatchObject({
    server: url("lb"),
    token: "last",
    "tls-san": ["a", "c"],
  });
});

describe("a server whose Node was deleted", () => {
  test.each([2, 3])("is explained and rejoins with its files as they are, among %i", (servers) => {
    const plan = new Rke2Cluster(servers).deleteNode("s2").plan();
    expect(faultsOf(plan)[0]).toMatch(/^s2 cannot start: its etcd member was removed/);
    expect(outline(plan)).toEqual(["retire s2", "join s2"]);
    expect(setupOf(plan, "s2")).toMatchObject({ edits: [], token: false, settings: [], files: [] });
  });

  test("gets a server and the token in a file of its own, if it was the first", () => {
    const setup = setupOf(new Rke2Cluster(2).deleteNode("s1").plan(), "s1");
    expect([setup.edits[0].path, serverSet(setup.edits), setup.token]).toEqual([DROP_IN, url("10.0.1.2"), true]);
  });

  test.each([
    ["itself", "s2", url("10.0.1.1")],
    ["an address that nobody has", "10.0.1.77", url("10.0.1.1")],
    ["a balancer's name", "api.test", undefined],
    ["a working server's name", "s3.example.test", undefined],
  ])("joins through a server that works when it names %s", (_, host, expected) => {
    const cluster = new Rke2Cluster().deleteNode("s2").write("s2", { [CONFIG]: `server: ${url(host)}\n` });
    expect(serverSet(setupOf(cluster.plan(), "s2").edits)).toBe(expected);
  });
});

test("a reset by hand on one server does not evict those that still serve", () => {
  const cluster = new Rke2Cluster();
  for (const name of ["s2", "s3"]) cluster.machines[name].data.members = cluster.members;
  Object.assign(cluster, { members: cluster.members.slice(0, 1), removed: ["a2", "a3"] });
  expect(outline(cluster.plan())).toEqual(["retire s1", "remove s1", "join s1"]);
});

describe("blank hosts", () => {
  const plan = new Rke2Cluster().wipe("s1").wipe("a1").plan();

  test("join after the dead member is removed, and an agent gets no server's settings", () => {
    expect(outline(plan)).toEqual(["remove s1", "join s1", "join a1"]);
    expect(setupOf(plan, "s1").settings).toEqual(["service-cidr", "agent-token", "profile"]);
    expect(setupOf(plan, "a1")).toMatchObject({ settings: ["profile"], files: ["/etc/rancher/rke2/registries.yaml"] });
  });

  test("leave no token in the plan", () => expect(JSON.stringify(plan)).not.toContain("secret-of"));
});

describe("a server that leaves", () => {
  test.each(FILE_STYLES)("is first replaced in the others' settings, kept with %s", (_, style) => {
    const file = (server) => style(`server: ${server} # ours\ntoken: ${TOKEN}\n`);
    const cluster = new Rke2Cluster().absent("s1").write("s3", { [CONFIG]: file(url("s1")) });
    const plan = cluster.plan();
    expect(outline(plan)).toEqual(["edit a1", "edit s2", "edit s3", "remove s1", "retire s1", "uninstall s1"]);
    expect(planned(cluster, plan, "s3", CONFIG)).toBe(file(`"${url("10.0.1.2")}"`));
    expect(planned(cluster, plan, "s2", CONFIG)).toContain(url("10.0.1.3"));
  });

  test("lets its only successor join through it", () => {
    const plan = new Rke2Cluster(1).absent("s1").add("s2", "10.0.1.2").plan();
    expect(outline(plan).slice(0, 4)).toEqual(["join s2", "edit a1", "edit s2", "remove s1"]);
    expect(serverSet(setupOf(plan, "s2").edits)).toBe(url("10.0.1.1"));
    expect(changesTo(plan, "s2", CONFIG)).toEqual([{ kind: "setting", name: "server", value: "" }]);
  });
});

describe("moves", () => {
  test("of one server restart that one and the agents", () => {
    const plan = new Rke2Cluster().move({ s1: "10.0.1.9" }).plan();
    expect(outline(plan).filter((line) => line.startsWith("restart"))).toEqual(["restart s1", "restart a1"]);
    expect(changesTo(plan, "s1", DROP_IN)).toEqual([{ kind: "setting", name: "node-ip", value: "10.0.1.9" }]);
    expect(changesTo(plan, "s1", PEER)).toEqual([]);
  });

  test("of an agent set its own address, though nobody else vouches for the old one", () => {
    const cluster = new Rke2Cluster().write("a1", { [DROP_IN]: "node-ip: 10.0.1.21,fd00::21\n" });
    const plan = cluster.move({ a1: "10.0.1.30" }).plan();
    expect(outline(plan)).toEqual(["restart a1"]);
    expect(planned(cluster, plan, "a1", DROP_IN)).toBe('node-ip: "10.0.1.30,fd00::21"\n');
  });

  test("of all keep every member, also in a swap after which RKE2 has rewritten its own files", () => {
    const cluster = new Rke2Cluster(2).move({ s1: "10.0.1.2", s2: "10.0.1.1" });
    cluster.write("s1", { [`${DATA}/server/db/etcd/config`]: "advertise-client-urls: https://10.0.1.2:2379\n" });
    const plan = cluster.plan();
    expect(stepsOf(plan, "distro")).toEqual([]);
    expect(stepsOf(plan, updatePeerUrls)[0].peerUrls).toEqual({
      s1: "https://10.0.1.2:2380",
      s2: "https://10.0.1.1:2380",
    });
    expect(changesTo(plan, "s2", PEER)[0].names).toEqual(["localhost", "10.0.1.2", "10.0.1.1"]);
    expect(planned(cluster, plan, "s2", CONFIG)).toBe(
      `server: ${url("10.0.1.2")}\ntoken: ${TOKEN}\nnode-ip: 10.0.1.1\n`,
    );
  });
});

describe("RKE2's reset", () => {
  const lost = () => new Rke2Cluster().absent("s1", { on: false }).wipe("s3");

  test("runs on the survivor with consent and without `server:`, and the others follow that one", () => {
    expect(lost().plan().stages).toEqual([]);
    const plan = consented(lost());
    expect(outline(plan)).toEqual(["reset s2", "join s3", "edit a1", "restart a1"]);
    expect(serverSet(setupOf(plan, "s2").edits)).toBe("");
    expect(changesTo(plan, "a1", CONFIG)[0].value).toBe(url("10.0.1.2"));
  });

  test("needs a new consent in the next incident, though the cluster has kept its id", () => {
    const next = lost();
    next.members[2].id = "b3";
    expect(consentOffered(next.plan())).not.toBe(consentOffered(lost().plan()));
  });

  test("restores a snapshot once that has arrived and the other servers are stopped", () => {
    const snapshot = { hash: "abcdef012", bytes: 1, hosts: [] };
    const plan = consented(new Rke2Cluster(2), { restore: { file: "saved.db" } }, { snapshot });
    expect(outline(plan).slice(0, 3)).toEqual(["send-snapshot s1", "retire s2", "reset s1"]);
    expect(outline(plan).slice(-2)).toEqual(["join s2", "restart a1"]);
  });
});

test.each([
  ["another data-dir", (c) => c.write("s1", { [CONFIG]: "data-dir: /data\n" }), /s1: .*layout .* data-dir/],
  ["a server without etcd", (c) => c.write("s1", { [CONFIG]: "disable-etcd: true\n" }), /s1: .*disable-etcd/],
  ["flags in the unit", (c) => c.write("s1", { "/unit": "ExecStart=/bin/rke2 server -t secret\n" }), /passes flags/],
  ["Rancher's settings", (c) => c.write("a1", { [`${CONFIG}.d/50-rancher.yaml`]: "{}" }), /a1: Rancher manages/],
  ["broken YAML", (c) => c.write("s2", { [CONFIG]: "a:\n\t- b\n" }), /s2: .*config.yaml cannot be read/],
  ["a member's tombstone", (c) => c.write("s1", { [`${DATA}/server/db/etcd/tombstone`]: "" }), /s1: .*tombstone/],
  ["an old version", (c) => (c.machines.s1.version = "v1.21.5+rke2r2"), /does not know RKE2 v1.21.5/],
  ["a newer version", (c) => (c.machines.s1.version = "v1.50.0+rke2r1"), /does not know RKE2 v1.50.0/],
  ["a host without RKE2", (c) => c.wipe("s2", { version: undefined }), /not installed. Install RKE2 v1.27.10\+rke2r1/],
  ["a newcomer of another version", (c) => c.wipe("a1", { version: "v1.28.1+rke2r1" }), /a1: it has RKE2 v1.28.1/],
  ["another service range", (c) => c.wipe("s2").write("s2", { [CONFIG]: "service-cidr: x\n" }), /service-cidr must/],
  ["a server turned agent", (c) => (c.nodes.s3.roles = ["worker"]), /s3: it runs rke2-server/],
])("%s is refused", (_, incident, reason) => {
  const cluster = new Rke2Cluster();
  incident(cluster);
  const plan = cluster.plan();
  expect(refusalsOf(plan)).toMatch(reason);
  expect(refusalsOf(plan)).not.toContain("secret");
  expect(plan.stages).toEqual([]);
});

test("a registry's settings are copied under its new address in the step that restarts a moved server", () => {
  const path = (address) => `/etc/containerd/certs.d/${address}:5000/hosts.toml`;
  const cluster = new Rke2Cluster().write("s2", { [path("10.0.1.2")]: "" }).move({ s2: "10.0.2.2" });
  const edits = stepsOf(cluster.plan(), updateHost).flatMap(({ edits }) => edits);
  expect(edits).toContainEqual({ path: path("10.0.2.2"), from: path("10.0.1.2"), changes: [] });
});

test("a before command may install RKE2 on a blank host", () => {
  const cluster = new Rke2Cluster().wipe("s2", { version: undefined });
  cluster.nodes.s2.before = "install it";
  expect(refusalsOf(cluster.plan())).toBe("");
  expect(outline(cluster.plan())).toEqual(outline(new Rke2Cluster().wipe("s2").plan()));
  expect(cluster.plan().stages).not.toEqual([]);
});
