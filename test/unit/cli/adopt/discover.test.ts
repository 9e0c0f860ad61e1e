import { describe, expect, test } from "vitest";
import { Knowledge } from "../../../../provider/cli/adopt/discover.ts";
import { Cluster, MASTER } from "../../support/cluster.ts";
import { KUBEASZ } from "../../support/inventories.ts";
import { Rke2Cluster } from "../../support/rke2-cluster.ts";

const ALL = [...MASTER, "worker"];
const TAINT = "node-role.kubernetes.io/control-plane:NoSchedule";

/** A stand-in for other installers: the paper cluster's facts, with etcd as a unit and members named by `nameOf`. */
function factsOf(cluster, nameOf) {
  if (nameOf) for (const member of cluster.members) member.name = nameOf(member);
  const facts = cluster.facts();
  for (const node of facts.api?.nodes ?? []) if (node.master) node.taints = [TAINT];
  for (const [name, host] of Object.entries(nameOf ? facts.hosts : {})) {
    const { etcd } = host.components;
    if (etcd)
      facts.hosts[name] = {
        ...host,
        components: { ...host.components, etcd: { ...etcd, image: undefined, unit: "etcd" } },
      };
  }
  return facts;
}

const byHost = ({ name }) => `etcd-${name}`;
const byAddress = ({ peerUrls }) => `etcd-${new URL(peerUrls[0]).hostname}`;
const listed = (place, entry) => ({
  host: place,
  access: {},
  given: false,
  listed: { host: place, access: {}, ...entry },
});
const identify = (facts, name, contacts) => new Knowledge(facts, contacts).identify(facts.hosts[name]);

const servers = (...addresses) => `listen api\n${addresses.map((one) => `  server s ${one}:6443\n`).join("")}`;
const OWN_BALANCER = { "/etc/kube-lb/conf/kube-lb.conf": servers("10.0.1.1", "10.0.1.2", "10.0.1.3") };

describe.each([
  ["static pods", undefined],
  ["units named after hosts", byHost],
  ["units named after addresses", byAddress],
])("with etcd in %s", (_, nameOf) => {
  test("healthy hosts have their roles, and nothing is missing", () => {
    const facts = factsOf(new Cluster(), nameOf);
    const roles = ["master1", "worker1", "lb"].map((name) => identify(facts, name).roles);
    expect(roles).toEqual([MASTER, ["worker"], []]);
    expect(new Knowledge(facts).missing()).toEqual([]);
  });

  test.each([
    ["its name", {}, "10.0.1.32"],
    ["its address", { hostname: "localhost" }, "10.0.1.2"],
  ])("a blank master that kept %s has both roles", (_, traits, address) => {
    const facts = factsOf(new Cluster().wipe("master2", traits).move({ master2: address }), nameOf);
    expect(identify(facts, "master2")).toEqual({ name: "master2", roles: MASTER });
    expect(new Knowledge(facts).missing()).toEqual([]);
  });

  test("blank masters have both roles while the API is down", () => {
    const facts = factsOf(new Cluster().wipe("master2").wipe("master3"), nameOf);
    expect(facts.api).toBeUndefined();
    expect(identify(facts, "master3")).toEqual({ name: "master3", roles: MASTER });
  });

  test("a master that is off is missing once", () => {
    const facts = factsOf(new Cluster().powerOff("master3"), nameOf);
    expect(new Knowledge(facts).missing()).toEqual([{ name: "master3", address: "10.0.1.3", roles: MASTER }]);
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
  const facts = factsOf(new Cluster().write("worker1", files).powerOff("master3"), byAddress);
  for (const node of facts.api.nodes) Object.assign(node, { master: false, taints: [] });
  expect(new Knowledge(facts).missing()).toEqual([{ name: "master3", address: "10.0.1.3", roles: ALL }]);
  facts.hosts = { master1: facts.hosts.master1, worker1: { ...facts.hosts.worker1, nodeName: "another" } };
  expect(new Knowledge(facts).missing().find(({ name }) => name === "worker1").roles).toEqual(["worker"]);
});

test("a node's own balancer does not make a balancer of a blank host", () => {
  const units = { "kube-lb": { active: true, enabled: true, files: [], environmentFiles: [] } };
  const facts = factsOf(new Cluster().wipe("master2", { units }).write("master2", OWN_BALANCER), byHost);
  expect(identify(facts, "master2").roles).toEqual(MASTER);
});

test.each([
  ["kubeadm", ALL],
  ["kubeasz", MASTER],
])("a cordoned master of %s has the roles %j", (distro, roles) => {
  const facts = new Cluster().facts();
  facts.api.nodes[0].unschedulable = true;
  facts.hosts.master1 = { ...facts.hosts.master1, distro };
  expect(identify(facts, "master1").roles).toEqual(roles);
});

test("an RKE2 server whose Node was deleted has the roles of its siblings", () => {
  const facts = new Rke2Cluster().deleteNode("s2").facts();
  expect(["s1", "s2"].map((name) => identify(facts, name).roles)).toEqual([ALL, ALL]);
});

test("the endpoint is told from a master's own address after a move", () => {
  const isMaster = (balancer) =>
    new Knowledge(new Cluster({ balancer }).move({ master1: "10.0.2.1" }).facts()).endpointIsMaster;
  expect([isMaster(true), isMaster(false)]).toEqual([false, true]);
});

test("with the API down, the inventory on the installer's host tells which masters take workloads", () => {
  const cluster = new Cluster().add("deploy", "10.0.1.50").move({ master1: "10.0.2.1", master2: "10.0.2.2" });
  const facts = factsOf(cluster.write("deploy", { "/etc/kubeasz/clusters/a/hosts": KUBEASZ }), byAddress);
  expect(["master1", "master2", "deploy"].map((name) => identify(facts, name).roles)).toEqual([MASTER, ALL, []]);
});

test("the endpoint floats only if its whole address is keepalived's", () => {
  const floats = (address) => {
    const files = { "/etc/keepalived/keepalived.conf": `virtual_ipaddress {\n  ${address}/24\n}\n` };
    return new Knowledge(new Cluster({ balancer: false }).write("master2", files).facts()).endpointFloats;
  };
  expect([floats("10.0.1.1"), floats("10.0.1.10")]).toEqual([true, false]);
});

describe("with an installer's file", () => {
  test("a blank host takes its name and roles from it", () => {
    const facts = factsOf(new Cluster().add("localhost", "10.0.1.9"));
    const contacts = [listed("localhost", { name: "new", roles: ALL })];
    expect(identify(facts, "localhost", contacts)).toEqual({ name: "new", roles: ALL });
  });

  test("a blank host does not take the name of the host that had its address", () => {
    const facts = factsOf(new Cluster().add("fresh", "10.0.1.9"));
    const contacts = [listed("fresh", { name: "master1", address: "10.0.1.9", roles: MASTER })];
    expect(identify(facts, "fresh", contacts)).toEqual({ name: "fresh", roles: [] });
  });

  test("a host that does not answer gets the name or address that the file lacks from its Node", () => {
    const facts = factsOf(new Cluster().powerOff("master3", "worker1"), byAddress);
    const contacts = [
      listed("a", { address: "10.0.1.3", roles: ALL }),
      listed("b", { name: "worker1", roles: ["worker"] }),
    ];
    expect(new Knowledge(facts, contacts).missing()).toMatchObject([
      { name: "master3", address: "10.0.1.3", roles: ALL },
      { name: "worker1", address: "10.0.1.21" },
    ]);
  });

  test("a host that has left its listed address is not missing there", () => {
    const facts = factsOf(new Cluster().move({ master3: "10.0.2.3" }), byAddress);
    expect(new Knowledge(facts, [listed("10.0.1.3", { address: "10.0.1.3", roles: MASTER })]).missing()).toEqual([]);
  });
});
