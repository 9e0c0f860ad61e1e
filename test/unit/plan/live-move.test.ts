import { describe, expect, test } from "vitest";
import { analyze } from "../../../provider/analyze/analyze.ts";
import { reachable } from "../../../provider/model/cluster-state.ts";
import { awaitApi } from "../../../provider/operations/api/await-api.ts";
import { drainApiServer } from "../../../provider/operations/api/drain-api-server.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { addAddresses } from "../../../provider/operations/network/add-addresses.ts";
import { dropAddress } from "../../../provider/operations/network/drop-address.ts";
import { updateBalancer } from "../../../provider/operations/network/update-balancer.ts";
import { holdVips } from "../../../provider/operations/network/vips.ts";
import { describePlan } from "../../../provider/plan/print.ts";
import { hostRollbackOf } from "../../../provider/plan/rollback/files.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { HAPROXY } from "../support/cluster.ts";
import { API_MANIFEST, ETCD_MANIFEST, K, PKI } from "../support/kubeadm-files.ts";
import { KEEPALIVED, MovingCluster, NETPLAN } from "../support/moving-cluster.ts";
import { changesTo, is, planned, stepsOf, withFaults } from "../support/plans.ts";

const NETWORK = { network: { prefix: 24, gateway: "10.0.2.254" } };
const said = (problems) => problems.map(describeProblem).join("\n");
const outline = ({ stages }) =>
  stages.map((stage) => [stage[0].operation.name, ...stage.flatMap(({ node }) => node ?? [])].join(" "));
const turn = (node, ...before) => [
  "update-balancer lb",
  `drain-api-server ${node}`,
  ...before,
  `update-host ${node}`,
  "update-peer-urls",
  `await-api ${node}`,
];

describe("with kubemend:network", () => {
  test("addresses come first and go last, and masters move out of service one at a time, the leader last", () => {
    const plan = new MovingCluster().declareAll().plan(NETWORK);
    expect(withFaults(plan)).toMatchObject({ faults: [], refusals: [], holds: [], endpoint: "10.0.2.100:6443" });
    expect(outline(plan).filter((stage) => !stage.startsWith("rewrite-"))).toEqual([
      "back-up master1",
      "add-addresses",
      "save-ledger",
      "update-host master1 master2 master3",
      ...turn("master2"),
      ...turn("master3"),
      ...turn("master1", "move-leader master1"),
      "update-balancer lb",
      "update-host lb master1 master2 master3 worker1",
      "update-host master2",
      "update-host master3",
      "update-host master1",
      "update-host worker1",
      "await-quiet",
      "update-host master1 master2 master3",
      "drop-address master1",
      "drop-address master2",
      "drop-address master3",
      "drop-address lb worker1",
      "save-ledger",
      "verify",
    ]);
  });

  test("cloud-init is told to leave alone the settings that it wrote, on that host only", () => {
    const cluster = new MovingCluster().declareAll();
    const { files } = cluster.networks.worker1;
    files[NETPLAN] = `# To disable cloud-init's network configuration, write a file\n${files[NETPLAN]}`;
    expect(describePlan(cluster.plan(NETWORK), { nodes: [] }).match(/.*cloud-init.*/g)).toEqual([
      expect.stringContaining("/etc/cloud/cloud.cfg.d/99-kubemend-network.cfg: tell cloud-init to leave the network"),
    ]);
  });

  test("a move that would lose a route is refused, unless its gateway moves too", () => {
    const cluster = new MovingCluster().declareAll();
    const { routes } = cluster.networks.worker1;
    routes.push({ destination: "10.244.1.0/24", gateway: "10.0.1.1", device: "eth0" });
    expect(cluster.plan(NETWORK).refusals).toEqual([]);
    routes.push({ destination: "172.16.0.0/16", gateway: "10.0.1.253", device: "eth0" });
    expect(said(cluster.plan(NETWORK).refusals)).toMatch(/^worker1: it would lose .*: 172.16.0.0\/16 via 10.0.1.253\./);
  });

  test("certificates hold both addresses before anything restarts, and only the new ones in the end", () => {
    const plan = new MovingCluster().declareAll().plan(NETWORK);
    const own = ["master2", "kubernetes", "10.96.0.1"];
    expect(changesTo(plan, "master2", `${PKI}/apiserver.crt`).map(({ names }) => names)).toEqual([
      [...own, "10.0.1.2", "10.0.1.100", "10.0.2.2", "10.0.2.100"],
      [...own, "10.0.2.2", "10.0.2.100"],
    ]);
    expect(stepsOf(plan, updateHost).filter(({ interim }) => interim)).toMatchObject(Array(3).fill({ restart: [] }));
  });

  test("no client dials the new endpoint before the last API server is certified for it", () => {
    const cluster = new MovingCluster().declareAll();
    const plan = cluster.plan(NETWORK);
    const steps = plan.stages.flat();
    const first = steps.findIndex(({ edits }) => edits?.some(({ path }) => path === `${K}/admin.conf`));
    expect(first).toBeGreaterThan(steps.findLastIndex((one) => is(one, awaitApi)));
    for (const path of [API_MANIFEST, ETCD_MANIFEST, `${K}/admin.conf`, `${K}/kubelet.conf`, "/etc/hosts"]) {
      expect(planned(cluster, plan, "master3", path)).not.toContain("10.0.1.");
    }
  });

  test("a node's own keys override the cluster's, and the preview names the file", () => {
    const cluster = new MovingCluster()
      .declareAll()
      .declare("worker1", { network: { prefix: "/16", interface: "eth1" } });
    expect(describePlan(cluster.plan(NETWORK), { nodes: [] })).toContain(
      `${NETPLAN}: 10.0.1.21/24 on eth0 via 10.0.1.254 => 10.0.2.21/16 on eth1 via 10.0.2.254`,
    );
  });

  test("a worker moves by itself without a master or a balancer being disturbed", () => {
    const plan = new MovingCluster().ahead({ worker1: "10.0.2.21" }).plan(NETWORK);
    expect([...stepsOf(plan, drainApiServer), ...stepsOf(plan, updateBalancer)]).toEqual([]);
    expect(stepsOf(plan, updateHost).filter(({ restart }) => restart.length > 0)).toMatchObject([{ node: "worker1" }]);
    expect(stepsOf(plan, dropAddress)).toMatchObject([{ node: "worker1" }]);
  });

  test("keepalived's addresses are held while the old ones are dropped, but not those of its sample file", () => {
    const cluster = new MovingCluster().withKeepalived("10.0.1.100").declareAll();
    cluster.write("master1", { [`${KEEPALIVED}.sample`]: "virtual_ipaddress { 192.168.200.16 }" });
    expect(stepsOf(cluster.plan({ ...NETWORK, endpoint: "10.0.2.100:6443" }), holdVips)).toMatchObject([
      { addresses: ["10.0.1.100"], stopKeepalived: false },
      { addresses: ["10.0.2.100"], stopKeepalived: true },
    ]);
  });

  test("an interrupted run carries on with the master that it left stopped, and drains the rest", () => {
    const cluster = new MovingCluster().declareAll();
    const first = cluster.plan(NETWORK);
    cluster.addAddresses().perform(stepsOf(first, saveLedger)[0]);
    cluster.machines.master3.traits = { startedAt: {} };
    cluster.stoppedApi = "master3";
    const plan = cluster.plan(NETWORK);
    expect(said(plan.refusals)).toBe("");
    expect(stepsOf(plan, drainApiServer).map(({ node }) => node)).toEqual(["master3", "master2", "master1"]);
    expect(stepsOf(plan, dropAddress)).toHaveLength(5);
  });

  test("a run that lost its old addresses part-way still lists every master again", () => {
    const cluster = new MovingCluster().move({ master3: "10.0.2.3" });
    cluster.write("lb", { [HAPROXY]: cluster.read("lb", HAPROXY).replace("  server master2", "#kubemend-drained#$&") });
    expect(stepsOf(cluster.plan(), updateBalancer)).toMatchObject([{ node: "lb", paths: [HAPROXY] }]);
  });

  test.each([
    [
      "another machine at the address",
      (c) => (c.networks.worker1.taken = ["10.0.2.21"]),
      /^worker1: .*another machine answers at 10.0.2.21/,
    ],
    [
      "another SSH server at the address",
      (c) => c.contested.push("lb"),
      /^lb: .*another machine answers at 10.0.2.100/,
    ],
    [
      "a gateway outside the prefix",
      (c) => c.declare("lb", { network: { gateway: "10.0.3.1" } }),
      /^lb: the gateway 10.0.3.1 is outside 10.0.2.0\/24/,
    ],
    [
      "an IPv6 prefix for IPv4",
      (c) => c.declare("lb", { network: { prefix: 64 } }),
      /^lb: an IPv4 prefix cannot be 64/,
    ],
    [
      "a broadcast address",
      (c) => c.declare("worker1", { address: "10.0.2.255" }),
      /^worker1: 10.0.2.255 is no host's address/,
    ],
    ["an address from DHCP", (c) => (c.networks.master2.leased = ["10.0.1.2"]), /^master2: .*comes from DHCP/],
    [
      "systemd-networkd",
      (c) => (c.networks.lb.files = { "/etc/systemd/network/a.network": "Address=10.0.1.100/24" }),
      /^lb: .*set by systemd-networkd \(\/etc/,
    ],
    ["an address that no file gives", (c) => (c.networks.lb.files = {}), /^lb: no file of netplan/],
    [
      "a missing interface",
      (c) => c.declare("lb", { network: { interface: "eth7" } }),
      /^lb: it has no interface eth7/,
    ],
    ["a login at the old address", (c) => c.declare("lb", { ssh: { host: "10.0.1.100" } }), /^lb: its ssh.host is/],
    ["an API server that is down", (c) => (c.stoppedApi = "master2"), /^The cluster is not healthy/],
    ["a join in the same run", (c) => c.add("worker2", "10.0.2.22", ["worker"]), /^The cluster is not healthy/],
    [
      "a virtual address that would stay behind",
      (c) => c.withKeepalived("10.0.1.50"),
      /^The virtual address 10.0.1.50 would be outside/,
    ],
  ])("refused: %s", (_, cause, message) => {
    const cluster = new MovingCluster().declareAll();
    cause(cluster);
    const plan = cluster.plan(NETWORK);
    expect(plan.refusals.map(describeProblem)).toEqual([expect.stringMatching(message)]);
    expect(plan.stages).toEqual([]);
  });

  test("the old gateway must be replaced if it is outside the new subnet, and stays otherwise", () => {
    const cluster = new MovingCluster().ahead({ worker1: "10.0.2.21" });
    expect(said(cluster.plan({ network: { prefix: 24 } }).refusals)).toMatch(
      /10.0.1.254 is outside.*Give the new `gateway`/,
    );
    expect(stepsOf(cluster.plan({ network: { prefix: 16 } }), dropAddress)).toMatchObject([
      { change: { to: { prefix: 16, gateway: "10.0.1.254" } } },
    ]);
  });

  test.each([
    [{ gateway: "10.0.2.254" }, /^kubemend:network has no prefix/],
    [{ prefix: "255.255.255.0" }, /^kubemend:network.prefix: must be the length/],
    [{ prefix: 24, gatway: "10.0.2.254" }, /Did you mean gateway/],
    [{ prefix: 24, interface: "eth0; reboot" }, /is not an interface's name/],
  ])("the settings %j are refused", (network, message) => {
    expect(new MovingCluster().plan({ network }).refusals.map(describeProblem)).toEqual([
      expect.stringMatching(message),
    ]);
  });

  test("settings that stay in the stack after the move change nothing", () => {
    expect(new MovingCluster().adopt().plan(NETWORK)).toMatchObject({ stages: [], refusals: [], warnings: [] });
  });
});

describe("where downtime cannot be avoided, the preview says so", () => {
  test.each([
    [1, "master1 is the only master"],
    [2, "is done: too few etcd members run for a quorum"],
  ])("with %i masters", (masters, warning) => {
    const plan = new MovingCluster({ masters }).declareAll().plan(NETWORK);
    expect(plan.refusals).toEqual([]);
    expect(said(plan.warnings)).toContain(warning);
  });

  test("in a swap, for which `up` waits", () => {
    const plan = new MovingCluster()
      .ahead({ master1: "10.0.1.2", master2: "10.0.1.1" })
      .plan({ network: { prefix: 24 } });
    expect(said(plan.holds)).toMatch(/^master1, master2: .*cannot be done without downtime/);
    expect(stepsOf(plan, addAddresses)).toEqual([]);
  });

  test("but not with three masters behind a balancer", () => {
    expect(new MovingCluster().declareAll().plan(NETWORK).warnings).toEqual([]);
  });
});

describe("without kubemend:network", () => {
  test("the whole move is shown ahead, and `up` waits for the addresses", () => {
    const cluster = new MovingCluster().declareAll();
    const plan = cluster.plan();
    expect(plan.holds.map(({ node }) => node)).toEqual(Object.keys(cluster.nodes).sort());
    expect(planned(cluster, plan, "master1", ETCD_MANIFEST)).toContain("https://10.0.2.1:2380");
  });

  test("hosts that have both addresses roll, and keep both", () => {
    const plan = new MovingCluster().adopt().declareAll().addAddresses().plan();
    expect(plan.holds).toEqual([]);
    expect(stepsOf(plan, drainApiServer)).toHaveLength(3);
    expect([...stepsOf(plan, addAddresses), ...stepsOf(plan, dropAddress)]).toEqual([]);
    expect(said(plan.warnings)).toContain("the old address stays");
  });

  test("a virtual address alone changes beside the old one, which goes last", () => {
    const cluster = new MovingCluster().withKeepalived("10.0.1.100");
    const plan = cluster.plan({ endpoint: "10.0.1.101:6443" });
    expect(planned(cluster, plan, "master2", KEEPALIVED)).toContain("10.0.1.101/24");
    expect(stepsOf(plan, drainApiServer)).toMatchObject(Array(3).fill({ vip: "10.0.1.100" }));
    expect(outline(plan).slice(-5, -2)).toEqual(["await-quiet", "update-host master1 master2 master3", "release-vips"]);
  });
});

describe("at the next boot", () => {
  const STAGED = { network: { ...NETWORK.network, atNextBoot: true } };

  test("only the backup, the ledger and the network settings are written, also for a swap", () => {
    const plan = new MovingCluster()
      .ahead({ master1: "10.0.1.2", master2: "10.0.1.1" })
      .plan({ network: { prefix: 24, atNextBoot: true } });
    expect(plan).toMatchObject({ refusals: [], holds: [], endpoint: "10.0.1.100:6443" });
    expect(outline(plan)).toEqual(["back-up master1", "save-ledger", "stage-network master1 master2"]);
    expect(stepsOf(plan, saveLedger)[0].ledger).toMatchObject({
      moves: [],
      nodes: { master1: { address: "10.0.1.1" } },
    });
  });

  test("once they are written there is nothing to do, and a host that has not booted yet holds the repair", () => {
    const cluster = new MovingCluster().adopt().ahead({ master2: "10.0.2.2", master3: "10.0.2.3" });
    for (const { files } of [cluster.networks.master2, cluster.networks.master3]) {
      files[NETPLAN] = files[NETPLAN].replaceAll("10.0.1.", "10.0.2.");
    }
    expect(cluster.plan(STAGED)).toMatchObject({ stages: [], refusals: [], holds: [] });
    expect(cluster.move({ master2: "10.0.2.2" }).plan(STAGED).holds).toMatchObject([
      { node: "master3", remedy: "Reboot it." },
    ]);
  });
});

test.each([
  ["puts back network settings that were only staged", "10.0.1.21", [NETPLAN]],
  ["leaves network settings that have taken effect", "10.0.2.21", []],
])("a rollback %s", (_, address, paths) => {
  const cluster = new MovingCluster().move({ worker1: address });
  const original = cluster.networks.worker1.files[NETPLAN];
  cluster.write("worker1", {
    [NETPLAN]: original.replaceAll("10.0.1.", "10.0.2."),
    [`/var/lib/kubemend/runs/first/files${NETPLAN}`]: original,
  });
  const situation = analyze(parseDeclaration({ nodes: cluster.nodes }).spec, cluster.observed());
  const runs = [{ id: "first", hosts: { worker1: { saved: [NETPLAN], created: [], objects: [] } } }] as never;
  expect(hostRollbackOf(situation, reachable(situation).at(-1)!, runs).edits.map(({ path }) => path)).toEqual(paths);
});
