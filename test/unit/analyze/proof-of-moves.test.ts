import { describe, expect, test } from "vitest";
import { PROGRESS_FILE } from "../../../provider/formats/ledger.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { verify } from "../../../provider/operations/verify.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster, HAPROXY, peerUrl } from "../support/cluster.ts";
import { API_MANIFEST, ETCD_MANIFEST, K, KUBELET_FLAGS, PKI } from "../support/kubeadm-files.ts";
import { authority, leaf } from "../support/pki.ts";
import { changesTo, faultsOf, is, planned, stepsBut, stepsOf, withFaults } from "../support/plans.ts";

const STORAGE = "10.0.1.50";
const PUBLIC = "203.0.113.7";
const HOSTS = "/etc/hosts";
const FSTAB = { "/etc/fstab": `${STORAGE}:/export /mnt nfs defaults 0 0\n` };
const KUBELET_CONFIG = "/var/lib/kubelet/config.yaml";
const MASTERS = ["master1", "master2", "master3"];

const edit = (cluster, name, path, from, to) => {
  expect(cluster.read(name, path)).toContain(from);
  return cluster.write(name, { [path]: cluster.read(name, path).replaceAll(from, to) });
};
const append = (cluster, name, path, line) => cluster.write(name, { [path]: `${cluster.read(name, path)}${line}\n` });
const pin = (cluster, name, address) =>
  cluster.write(name, { [KUBELET_FLAGS]: `KUBELET_KUBEADM_ARGS="--node-ip=${address}"\n` });
const report = (cluster, name, address) => (cluster.registered.find((node) => node.name === name).address = address);
const warned = (plan) => plan.warnings.map(describeProblem).join("\n");
const mapsOf = (plan) => (stepsOf(plan, saveLedger).at(-1)?.ledger.moves ?? []).map(({ map }) => map);
const performAll = (cluster, plan) => {
  for (const step of plan.stages.flat()) if (is(step, saveLedger, updateHost)) cluster.perform(step);
  return cluster;
};

function expectLeftAlone(plan) {
  expect(withFaults(plan)).toMatchObject({ faults: [], refusals: [], movedFrom: {} });
  expect(stepsBut(plan, saveLedger, verify)).toEqual([]);
  expect(mapsOf(plan)).toEqual([]);
}

describe("a clue that the records contradict", () => {
  const CLUES = {
    "a line in one master's hosts file": (cluster) => append(cluster, "master3", HOSTS, `${STORAGE} worker1`),
    "a line in every hosts file": (cluster) =>
      MASTERS.forEach((name) => append(cluster, name, HOSTS, `${STORAGE} worker1`)),
    "one master's only line for a worker": (cluster) => edit(cluster, "master3", HOSTS, "10.0.1.21", STORAGE),
    "a line for a master": (cluster) => append(cluster, "master3", HOSTS, `${STORAGE} master1`),
    "a master's line for itself": (cluster) => edit(cluster, "master3", HOSTS, "10.0.1.3", STORAGE),
    "every line for a master": (cluster) =>
      MASTERS.forEach((name) => edit(cluster, name, HOSTS, "10.0.1.2 ", `${STORAGE} `)),
    "a worker's line for itself": (cluster) => edit(cluster, "worker1", HOSTS, "10.0.1.21", STORAGE),
    "a scheduler's kubeconfig": (cluster) => edit(cluster, "master2", `${K}/scheduler.conf`, "10.0.1.2", STORAGE),
    "an advertised address alone": (cluster) =>
      edit(cluster, "master2", API_MANIFEST, "--advertise-address=10.0.1.2", `--advertise-address=${STORAGE}`),
    "a peer URL that etcd no longer reads": (cluster) =>
      edit(
        cluster,
        "master2",
        ETCD_MANIFEST,
        "advertise-peer-urls=https://10.0.1.2",
        `advertise-peer-urls=https://${STORAGE}`,
      ),
  };

  test.each(Object.entries(CLUES))("is reported and causes no step: %s", (_, plant) => {
    for (const cluster of [new Cluster(), new Cluster().adopt()]) {
      plant(cluster.write("master1", FSTAB).write("worker1", FSTAB));
      const plan = cluster.plan();
      expectLeftAlone(plan);
      expect(warned(plan)).toMatch(/10\.0\.1\.50 .* is contradicted by .*previousAddress: 10\.0\.1\.50/s);
      expect(performAll(cluster, plan).plan().stages).toEqual([]);
    }
  });

  test("does not join a real move of the same node", () => {
    const cluster = append(new Cluster().adopt(), "master3", HOSTS, `${STORAGE} worker1`);
    expect(mapsOf(cluster.move({ worker1: "10.0.1.31" }).plan())).toEqual([{ "10.0.1.21": "10.0.1.31" }]);
  });

  test("is no move with the API down either, where the other hosts files disagree", () => {
    const cluster = edit(new Cluster(), "master3", HOSTS, "10.0.1.21", STORAGE);
    expect(mapsOf(cluster.move({ master1: "10.0.1.11", master2: "10.0.1.12" }).plan())).toEqual([
      { "10.0.1.1": "10.0.1.11", "10.0.1.2": "10.0.1.12" },
    ]);
  });

  test("is no move where a lone master's only line differs from what the Node last reported", () => {
    const cluster = edit(new Cluster({ masters: 1 }), "master1", HOSTS, "10.0.1.21", STORAGE);
    expect(mapsOf(cluster.move({ worker1: "10.0.1.31" }).plan())).toEqual([]);
  });

  test("is no second move where it is the address that the node has left", () => {
    const cluster = new Cluster().adopt().move({ worker1: "10.0.1.31" });
    report(performAll(cluster, cluster.plan()), "worker1", "10.0.1.31");
    expect(append(cluster, "master3", HOSTS, "10.0.1.21 worker1").plan().stages).toEqual([]);
  });

  test("masters that all advertise the balancer's address have not moved", () => {
    const cluster = new Cluster();
    for (const [index, name] of MASTERS.entries())
      edit(cluster, name, API_MANIFEST, `--advertise-address=10.0.1.${index + 1}`, "--advertise-address=10.0.1.100");
    expectLeftAlone(cluster.plan());
  });
});

describe("a move that is proven", () => {
  test("by every master's hosts file is followed, though the kubelet has reported its new address", () => {
    const cluster = new Cluster().move({ worker1: "10.0.1.31" });
    report(cluster, "worker1", "10.0.1.31");
    expect(mapsOf(cluster.plan())).toEqual([{ "10.0.1.21": "10.0.1.31" }]);
  });

  test.each([ETCD_MANIFEST, API_MANIFEST])("by %s is undone everywhere when the host went back", (path) => {
    const cluster = new Cluster().adopt();
    edit(edit(cluster, "master3", path, "10.0.1.3", "10.0.2.3"), "lb", HAPROXY, "10.0.1.3", "10.0.2.3");
    const plan = cluster.plan();
    expect(planned(cluster, plan, "master3", path)).toBe(new Cluster().read("master3", path));
    expect(planned(cluster, plan, "lb", HAPROXY)).toBe(new Cluster().read("lb", HAPROXY));
  });

  test("by what etcd binds is followed from a public address too", () => {
    const cluster = new Cluster();
    for (const path of [ETCD_MANIFEST, API_MANIFEST]) edit(cluster, "master3", path, "10.0.1.3", PUBLIC);
    expect(mapsOf(cluster.plan())).toEqual([{ [PUBLIC]: "10.0.1.3" }]);
  });

  test("earlier is finished in a kubeconfig that was put back, and nowhere else", () => {
    const cluster = new Cluster().adopt().move({ master3: "10.0.1.13" });
    performAll(cluster, cluster.plan());
    cluster.members[2].peerUrls = [peerUrl("10.0.1.13")];
    report(cluster, "master3", "10.0.1.13");
    const { certificate } = leaf(authority("kubernetes-etcd"), "/CN=master3", ["10.0.1.13"]);
    cluster.write("master3", { [`${PKI}/etcd/peer.crt`]: certificate });
    edit(cluster, "master3", `${K}/scheduler.conf`, "10.0.1.13", "10.0.1.3");
    const plan = cluster.write("master3", { "/etc/fstab": "10.0.1.3:/export /mnt nfs\n" }).plan();
    expect(stepsOf(plan, updateHost).flatMap(({ edits }) => edits.map(({ path }) => path))).toEqual([
      `${K}/scheduler.conf`,
    ]);
    expect(planned(cluster, plan, "master3", `${K}/scheduler.conf`)).toContain("https://10.0.1.13:6443");
  });
});

describe("every address changes, with no earlier run", () => {
  const moved = (address) => address.replace(".1.", ".2.");
  function allMoved() {
    const cluster = new Cluster();
    for (const name of MASTERS) append(cluster, name, HOSTS, "10.0.1.100 lb");
    const before = Object.entries(cluster.nodes).map(([name, { address }]) => [name, address]);
    cluster.move(Object.fromEntries(before.map(([name, address]) => [name, moved(address)])));
    const present = before.map(([name, address]) => `${moved(address)} ${name}\n`).join("");
    return { cluster, present, map: Object.fromEntries(before.map(([, address]) => [address, moved(address)])) };
  }

  test("a master that was installed afterwards does not contradict the others' hosts files", () => {
    const { cluster, present, map } = allMoved();
    cluster.wipe("master1").write("master1", { [HOSTS]: present });
    expect(mapsOf(cluster.plan())).toEqual([map]);
  });

  test("where a hosts file that was corrected by hand leaves the balancer's move unproven, the preview says who dials it", () => {
    const { cluster, present } = allMoved();
    const plan = cluster.write("master1", { [HOSTS]: present }).plan();
    expect(warned(plan)).toContain(
      "lb: it runs a balancer, but clients dial 10.0.1.100:6443, which no listed host has.",
    );
  });
});

describe("a public address behind NAT", () => {
  const certify = (cluster, stem, ca, names) => {
    const { certificate, key } = leaf(authority(ca), "/CN=master2", names);
    cluster.write("master2", { [`${PKI}/${stem}.crt`]: certificate, [`${PKI}/${stem}.key`]: key });
  };
  const SETUPS = {
    "--advertise-address": (cluster) => {
      edit(cluster, "master2", API_MANIFEST, "--advertise-address=10.0.1.2", `--advertise-address=${PUBLIC}`);
      certify(cluster, "apiserver", "kubernetes", ["kubernetes", "10.0.1.100", "10.0.1.2", PUBLIC]);
    },
    "the whole manifest and the controllers' kubeconfigs": (cluster) => {
      for (const path of [API_MANIFEST, `${K}/scheduler.conf`]) edit(cluster, "master2", path, "10.0.1.2", PUBLIC);
    },
    "--node-ip": (cluster) => pin(cluster, "master2", PUBLIC),
    "etcd's client URL": (cluster) =>
      edit(
        cluster,
        "master2",
        ETCD_MANIFEST,
        "advertise-client-urls=https://10.0.1.2",
        `advertise-client-urls=https://${PUBLIC}`,
      ),
    "etcd's peer URL and certificate": (cluster) => {
      edit(
        cluster,
        "master2",
        ETCD_MANIFEST,
        "advertise-peer-urls=https://10.0.1.2",
        `advertise-peer-urls=https://${PUBLIC}`,
      );
      certify(cluster, "etcd/peer", "kubernetes-etcd", [PUBLIC]);
    },
  };

  test.each(Object.entries(SETUPS))("in %s is no move", (_, setUp) => {
    for (const cluster of [new Cluster(), new Cluster().adopt()]) {
      setUp(cluster);
      expectLeftAlone(cluster.plan());
      expect(cluster.plan().warnings).toEqual([]);
    }
  });

  test.each(Object.entries(SETUPS))("in %s stays when the host moves", (_, setUp) => {
    const cluster = new Cluster();
    setUp(cluster);
    const plan = cluster.move({ master1: "10.0.2.1", master2: "10.0.2.2" }).plan();
    expect(mapsOf(plan)).toEqual([{ "10.0.1.1": "10.0.2.1", "10.0.1.2": "10.0.2.2" }]);
    for (const path of Object.keys(cluster.machines.master2.files)) {
      const count = (text) => text.split(PUBLIC).length;
      expect(count(planned(cluster, plan, "master2", path)), path).toBe(count(cluster.read("master2", path)));
    }
    for (const { path, names } of cluster
      .observed()
      .hosts.master2.certificates.filter((one) => one.names.includes(PUBLIC)))
      expect(changesTo(plan, "master2", path)[0]?.names ?? names).toContain(PUBLIC);
  });

  test("that a worker has on an interface and reports stays, unless previousAddress names it", () => {
    const cluster = pin(new Cluster().adopt(), "worker1", PUBLIC);
    cluster.machines.worker1.addresses.push(PUBLIC);
    report(cluster, "worker1", PUBLIC);
    expectLeftAlone(cluster.plan());
    expect(warned(cluster.plan())).toContain("behind NAT");
    expect(mapsOf(cluster.declare("worker1", { previousAddress: PUBLIC }).plan())).toEqual([{ [PUBLIC]: "10.0.1.21" }]);
  });
});

describe("a worker that alone knows where it was", () => {
  function moved(settings = "address: 10.0.1.21\nhealthzBindAddress: 10.0.1.21") {
    const cluster = new Cluster();
    for (const name of Object.keys(cluster.machines))
      cluster.write(name, { [HOSTS]: "127.0.0.1 localhost\n", "/etc/environment": "no_proxy=10.0.1.21\n" });
    return append(cluster, "worker1", KUBELET_CONFIG, settings).move({ worker1: "10.0.2.21" });
  }

  test.each([
    ["its Node agrees", (cluster) => cluster],
    ["its --node-ip agrees", (cluster) => pin(cluster, "worker1", "10.0.1.21")],
    ["the API is down", (cluster) => cluster.move({ master1: "10.0.2.1", master2: "10.0.2.2" })],
  ])("has its own files follow, and nothing else, when %s", (_, vary) => {
    const cluster = vary(moved());
    const plan = cluster.plan();
    expect(planned(cluster, plan, "worker1", KUBELET_CONFIG)).toContain(
      "address: 10.0.2.21\nhealthzBindAddress: 10.0.2.21",
    );
    expect(planned(cluster, plan, "worker1", KUBELET_FLAGS)).not.toContain("10.0.1.21");
    expect(planned(cluster, plan, "worker1", "/etc/environment")).toBe("no_proxy=10.0.2.21\n");
    expect(changesTo(plan, "master1", "/etc/environment")).toEqual([]);
    expect(mapsOf(plan).flatMap(Object.keys)).not.toContain("10.0.1.21");
    expect(faultsOf(plan).join()).toContain(`worker1 has 10.0.1.21 for its own address in`);
  });

  test.each([1, 2, 3])("ends with the same files when the run stops after %i steps that write", (count) => {
    const [whole, cut] = [moved(), moved()];
    performAll(whole, whole.plan());
    const writing = cut
      .plan()
      .stages.flat()
      .filter((one) => is(one, saveLedger, updateHost));
    // No move is recorded, so nothing may depend on a record of how far the files have come.
    const forget = () => cut.write("worker1", { [PROGRESS_FILE]: undefined });
    performAll(cut, { stages: writing.slice(0, count) });
    performAll(cut, forget().plan());
    forget();
    for (const path of [KUBELET_CONFIG, KUBELET_FLAGS, "/etc/environment"])
      expect(cut.read("worker1", path)).toBe(whole.read("worker1", path));
    report(cut, "worker1", "10.0.2.21");
    expect(withFaults(cut.plan())).toMatchObject({ faults: [], warnings: [], stages: [] });
  });

  test("changes only the setting itself where the records contradict it", () => {
    const cluster = new Cluster().adopt().write("worker1", FSTAB);
    const plan = append(cluster, "worker1", KUBELET_CONFIG, `address: ${STORAGE}`).plan();
    expect(planned(cluster, plan, "worker1", KUBELET_CONFIG)).toContain("address: 10.0.1.21");
    expect(changesTo(plan, "worker1", "/etc/fstab")).toEqual([]);
  });

  test("keeps dialling the endpoint when it claims the endpoint's address", () => {
    const cluster = pin(new Cluster(), "worker1", "10.0.1.100");
    report(cluster, "worker1", "10.0.1.100");
    expect(changesTo(cluster.plan(), "worker1", `${K}/kubelet.conf`)).toEqual([]);
  });

  test("may listen on a second interface", () => {
    const cluster = append(new Cluster(), "worker1", KUBELET_CONFIG, "address: 10.0.9.21");
    cluster.machines.worker1.addresses.push("10.0.9.21");
    expectLeftAlone(cluster.plan());
  });
});
