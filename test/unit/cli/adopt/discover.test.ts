import { describe, expect, test } from "vitest";
import { Knowledge } from "../../../../provider/cli/adopt/discover.ts";
import { Cluster, edit, MASTER } from "../../support/cluster.ts";
import { KUBEASZ } from "../../support/inventories.ts";
import { Rke2Cluster } from "../../support/rke2-cluster.ts";

const ALL = [...MASTER, "worker"];
const TAINT = "node-role.kubernetes.io/control-plane:NoSchedule";

/** A stand-in for other installers: the paper cluster's facts, with etcd as a unit and members named by `nameOf`. */
function factsOf(cluster, nameOf) {
  if (nameOf) for (const member of cluster.members) member.name = nameOf(member);
  const observed = cluster.observed();
  for (const node of observed.api?.nodes ?? []) if (node.master) node.taints = [TAINT];
  for (const [name, host] of Object.entries(nameOf ? observed.hosts : {})) {
    const { etcd } = host.components;
    if (etcd)
      observed.hosts[name] = {
        ...host,
        components: { ...host.components, etcd: { ...etcd, image: undefined, unit: "etcd" } },
      };
  }
  return observed;
}

const byHost = ({ name }) => `etcd-${name}`;
const byAddress = ({ peerUrls }) => `etcd-${new URL(peerUrls[0]).hostname}`;
const listed = (place, entry) => ({
  host: place,
  access: {},
  given: false,
  listed: { host: place, access: {}, ...entry },
});
const identify = (observed, name, contacts) => new Knowledge(observed, contacts).identify(observed.hosts[name]);

const servers = (...addresses) => `listen api\n${addresses.map((one) => `  server s ${one}:6443\n`).join("")}`;
const OWN_BALANCER = { "/etc/kube-lb/conf/kube-lb.conf": servers("10.0.1.1", "10.0.1.2", "10.0.1.3") };

describe.each([
  ["static pods", undefined],
  ["units named after hosts", byHost],
  ["units named after addresses", byAddress],
])("with etcd in %s", (_, nameOf) => {
  test("healthy hosts have their roles, and nothing is missing", () => {
    const observed = factsOf(new Cluster(), nameOf);
    const roles = ["master1", "worker1", "lb"].map((name) => identify(observed, name).roles);
    expect(roles).toEqual([MASTER, ["worker"], []]);
    expect(new Knowledge(observed).missing()).toEqual([]);
  });

  test.each([
    ["its name", {}, "10.0.1.32"],
    ["its address", { hostname: "localhost" }, "10.0.1.2"],
  ])("a blank master that kept %s has both roles", (_, traits, address) => {
    const observed = factsOf(new Cluster().wipe("master2", traits).move({ master2: address }), nameOf);
    expect(identify(observed, "master2")).toEqual({ name: "master2", roles: MASTER });
    expect(new Knowledge(observed).missing()).toEqual([]);
  });

  test("blank masters have both roles while the API is down", () => {
    const observed = factsOf(new Cluster().wipe("master2").wipe("master3"), nameOf);
    expect(observed.api).toBeUndefined();
    expect(identify(observed, "master3")).toEqual({ name: "master3", roles: MASTER });
  });

  test("a master that is off is missing once", () => {
    const observed = factsOf(new Cluster().powerOff("master3"), nameOf);
    expect(new Knowledge(observed).missing()).toEqual([{ name: "master3", address: "10.0.1.3", roles: MASTER }]);
  });

  test("the installer's host is not taken for the member that is left over", () => {
    const cluster = new Cluster({ masters: 2 }).powerOff("master2").add("deploy", "10.0.1.50");
    expect(identify(factsOf(cluster, nameOf), "deploy").roles).toEqual(MASTER);
    cluster.write("deploy", { "/etc/kubeasz/clusters/a/hosts": KUBEASZ });
    expect(identify(factsOf(cluster), "deploy")).toEqual({ name: "deploy", roles: [] });
  });
});

test("a Node without a mark is a master if the nodes' own balancers lead to it", () => {
  const files = { ...OWN_BALANCER, "/etc/nginx/nginx.conf": servers("10.0.1.21") };
  const observed = factsOf(new Cluster().write("worker1", files).powerOff("master3"), byAddress);
  for (const node of observed.api.nodes) Object.assign(node, { master: false, taints: [] });
  expect(new Knowledge(observed).missing()).toEqual([{ name: "master3", address: "10.0.1.3", roles: ALL }]);
  observed.hosts = { master1: observed.hosts.master1, worker1: { ...observed.hosts.worker1, nodeName: "another" } };
  expect(new Knowledge(observed).missing().find(({ name }) => name === "worker1").roles).toEqual(["worker"]);
});

test("a node's own balancer does not make a balancer of a blank host", () => {
  const units = { "kube-lb": { active: true, enabled: true, files: [], environmentFiles: [] } };
  const observed = factsOf(new Cluster().wipe("master2", { units }).write("master2", OWN_BALANCER), byHost);
  expect(identify(observed, "master2").roles).toEqual(MASTER);
});

test("a stopped balancer counts where clients dial it, and nowhere else", () => {
  const observed = new Cluster().observed();
  const { lb } = observed.hosts;
  const stopped = { ...lb, daemons: {}, units: { haproxy: { ...lb.units.haproxy, active: false, enabled: false } } };
  const elsewhere = { ...stopped, interfaces: [{ ...lb.interfaces[0], address: "10.0.1.99" }] };
  const knowledge = new Knowledge(observed);
  expect([lb, stopped, elsewhere].map((host) => knowledge.isBalancer(host))).toEqual([true, true, false]);
});

test.each([
  ["kubeadm", ALL],
  ["kubeasz", MASTER],
])("a cordoned master of %s has the roles %j", (distro, roles) => {
  const observed = new Cluster().observed();
  observed.api.nodes[0].unschedulable = true;
  for (const [name, host] of Object.entries(observed.hosts)) observed.hosts[name] = { ...host, distro };
  expect(identify(observed, "master1").roles).toEqual(roles);
});

test("an RKE2 server whose Node was deleted has the roles of its siblings", () => {
  const observed = new Rke2Cluster().deleteNode("s2").observed();
  expect(["s1", "s2"].map((name) => identify(observed, name).roles)).toEqual([ALL, ALL]);
});

test("the endpoint is told from a master's own address after a move", () => {
  const isMaster = (balancer) =>
    new Knowledge(new Cluster({ balancer }).move({ master1: "10.0.2.1" }).observed()).endpointIsMaster;
  expect([isMaster(true), isMaster(false)]).toEqual([false, true]);
});

test("with the API down, the inventory on the installer's host tells which masters take workloads", () => {
  const cluster = new Cluster().add("deploy", "10.0.1.50").move({ master1: "10.0.2.1", master2: "10.0.2.2" });
  const observed = factsOf(cluster.write("deploy", { "/etc/kubeasz/clusters/a/hosts": KUBEASZ }), byAddress);
  expect(["master1", "master2", "deploy"].map((name) => identify(observed, name).roles)).toEqual([MASTER, ALL, []]);
});

test("the endpoint floats only if its whole address is keepalived's", () => {
  const floats = (address) => {
    const files = { "/etc/keepalived/keepalived.conf": `virtual_ipaddress {\n  ${address}/24\n}\n` };
    return new Knowledge(new Cluster({ balancer: false }).write("master2", files).observed()).endpointFloats;
  };
  expect([floats("10.0.1.1"), floats("10.0.1.10")]).toEqual([true, false]);
});

describe("with an installer's file", () => {
  test("a blank host takes its name and roles from it", () => {
    const observed = factsOf(new Cluster().add("localhost", "10.0.1.9"));
    const contacts = [listed("localhost", { name: "new", roles: ALL })];
    expect(identify(observed, "localhost", contacts)).toEqual({ name: "new", roles: ALL });
  });

  test("a blank host does not take the name of the host that had its address", () => {
    const observed = factsOf(new Cluster().add("fresh", "10.0.1.9"));
    const contacts = [listed("fresh", { name: "master1", address: "10.0.1.9", roles: MASTER })];
    expect(identify(observed, "fresh", contacts)).toEqual({ name: "fresh", roles: [] });
  });

  test("a host that does not answer gets the name or address that the file lacks from its Node", () => {
    const observed = factsOf(new Cluster().powerOff("master3", "worker1"), byAddress);
    const contacts = [
      listed("a", { address: "10.0.1.3", roles: ALL }),
      listed("b", { name: "worker1", roles: ["worker"] }),
    ];
    expect(new Knowledge(observed, contacts).missing()).toMatchObject([
      { name: "master3", address: "10.0.1.3", roles: ALL },
      { name: "worker1", address: "10.0.1.21" },
    ]);
  });

  test("a host that has left its listed address is not missing there", () => {
    const observed = factsOf(new Cluster().move({ master3: "10.0.2.3" }), byAddress);
    expect(new Knowledge(observed, [listed("10.0.1.3", { address: "10.0.1.3", roles: MASTER })]).missing()).toEqual([]);
  });
});

test.each([
  ["a worker's", "worker1", {}],
  ["another cluster's", "master2", { cluster: "another" }],
])("%s ledger names no node, though it is the newest", (_, holder, more) => {
  const observed = { ...new Cluster().adopt().observed(), api: undefined };
  const { ledger } = observed.hosts.master1;
  const nodes = { ...ledger.nodes, stray: { address: "10.0.9.9", roles: ["worker"] } };
  observed.hosts[holder] = {
    ...observed.hosts[holder],
    ledger: { ...ledger, serial: ledger.serial + 1, nodes, ...more },
  };
  expect(new Knowledge(observed).missing()).toEqual([]);
});

describe("a first master that started over, and is read without the other masters", () => {
  function readAlone(cluster, ...others) {
    cluster.machines.master1.data = { id: "a1", clusterId: "new", members: cluster.members.slice(0, 1), index: 20 };
    const { hosts, members, api, ...rest } = cluster.observed();
    return new Knowledge({
      ...rest,
      hosts: Object.fromEntries(["master1", ...others].map((name) => [name, hosts[name]])),
      members: { master1: members.master1 },
      api: { ...api, nodes: api.nodes.slice(0, 1), configMaps: [] },
    });
  }

  test("names the members in its ledger", () => {
    const missing = readAlone(new Cluster().adopt()).missing();
    expect(missing.map(({ name }) => name)).toEqual(["master2", "master3"]);
  });

  test("leads to the balancer without a ledger, though its kubelet dials its own API server", () => {
    const cluster = edit(new Cluster(), "master1", "/etc/kubernetes/kubelet.conf", "10.0.1.100", "10.0.1.1");
    expect(readAlone(cluster).endpointAddress).toBe("10.0.1.100");
  });

  test("has the balancer's other backends tried, which a cluster of three has not", () => {
    expect(readAlone(new Cluster(), "lb").possibleMasters).toEqual(["10.0.1.2", "10.0.1.3"]);
    const { hosts, ...rest } = new Cluster().observed();
    expect(new Knowledge({ ...rest, hosts: { master1: hosts.master1, lb: hosts.lb } }).possibleMasters).toEqual([]);
  });
});
