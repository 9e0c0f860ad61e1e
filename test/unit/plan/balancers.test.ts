import { expect, test } from "vitest";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster, HAPROXY } from "../support/cluster.ts";
import { K, yaml } from "../support/kubeadm-files.ts";
import { changesTo, planned, stepsOf } from "../support/plans.ts";

const HOSTS = "/etc/hosts";
const NGINX = "/etc/nginx/nginx.conf";
const unit = (...files) => ({ active: true, enabled: true, files, environmentFiles: [] });
const warnings = (plan) => plan.warnings.map(describeProblem).join("\n");
const editsOn = (plan, name) => stepsOf(plan, updateHost).filter(({ node }) => node === name);
const restarts = (plan, name) => editsOn(plan, name).flatMap(({ restart }) => restart);

const listing = (masters, target = (n) => `master${n}:6443`) =>
  `listen api\n  bind :6443\n${masters.map((n) => `  server master${n} ${target(n)} check\n`).join("")}`;
const balancing = (text) => new Cluster().write("lb", { [HAPROXY]: text });
const replacing = (cluster) => cluster.declare("master3", { state: "absent" }).add("master4", "10.0.1.4");

test("a leaver goes from a list of names, and from /etc/hosts no sooner than that", () => {
  const cluster = replacing(balancing(listing([1, 2, 3])));
  const plan = cluster.plan();
  expect(warnings(plan)).not.toContain(HAPROXY);
  for (const step of editsOn(plan, "lb")) {
    cluster.perform(step);
    for (const name of cluster.read("lb", HAPROXY).match(/\w+(?=:6443)/g))
      expect(cluster.read("lb", HOSTS)).toContain(name);
  }
  expect(cluster.read("lb", HAPROXY)).toBe(listing([1, 2, 4]));
  expect(cluster.read("lb", HOSTS)).not.toContain("master3");
});

test("a newcomer at a leaver's address gets its own name", () => {
  const cluster = balancing(listing([1, 2, 3]))
    .adopt()
    .powerOff("master3")
    .add("master4", "10.0.1.3");
  cluster.nodes.master3 = { state: "absent" };
  expect(planned(cluster, cluster.plan(), "lb", HAPROXY)).toBe(listing([1, 2, 4]));
});

test("names that only /etc/hosts ties to the masters follow", () => {
  const cluster = replacing(balancing(listing([1, 2, 3], (n) => `cp-${n}.corp:6443`)));
  cluster.write("lb", { [HOSTS]: [1, 2, 3].map((n) => `10.0.1.${n} cp-${n}.corp\n`).join("") });
  const expected = listing([1, 2, 4], (n) => (n === 4 ? "10.0.1.4:6443" : `cp-${n}.corp:6443`));
  expect(planned(cluster, cluster.plan(), "lb", HAPROXY)).toBe(expected);
});

test("with names from DNS, the newcomer goes by its address, which is sure to lead to it", () => {
  const cluster = replacing(balancing(listing([1, 2, 3], (n) => `master${n}.corp:6443`)));
  const expected = listing([1, 2, 4], (n) => (n === 4 ? "10.0.1.4:6443" : `master${n}.corp:6443`));
  expect(planned(cluster, cluster.plan(), "lb", HAPROXY)).toBe(expected);
});

test("another cluster's masters of the same names stay", () => {
  const staging = listing([1, 2, 3], (n) => `master${n}.staging:6443`).replace("api", "staging");
  const ours = (masters) => listing(masters, (n) => `10.0.1.${n}:6443`);
  const cluster = replacing(balancing(ours([1, 2, 3]) + staging));
  expect(planned(cluster, cluster.plan(), "lb", HAPROXY)).toBe(ours([1, 2, 4]) + staging);
});

test("a website that still dials a leaver is reported, and the name stays for it", () => {
  const shop = "listen shop\n  bind :80\n  server a master1:8080\n  server b master3:8080\n";
  const cluster = replacing(balancing(listing([1, 2, 3]) + shop));
  const plan = cluster.plan();
  expect(planned(cluster, plan, "lb", HAPROXY)).toBe(listing([1, 2, 4]) + shop);
  expect(planned(cluster, plan, "lb", HOSTS)).toContain("10.0.1.3 master3");
  expect(warnings(plan)).toContain(`lb: ${HAPROXY} will still send traffic to master3.`);
});

test.each([
  "backend api\n  server a api-1.corp:6443\n",
  "backend api\n  server a 10.0.1.1\n",
  "backend api\n  server a 10.0.1.1:+1000\n",
  'backend api\n  server a "${FIRST}"\n',
  "backend api\n  server-template master 3 masters.corp:6443 check\n",
])("a list that cannot be edited is reported: %j", (text) => {
  const plan = balancing(text).add("master4", "10.0.1.4").plan();
  expect(changesTo(plan, "lb", HAPROXY)).toEqual([]);
  expect(warnings(plan)).toMatch(/haproxy.cfg may list the API servers .* for master4 by hand/);
});

test("keepalived's real servers follow, and it checks them and reloads", () => {
  const path = "/etc/keepalived/keepalived.conf";
  const file = (masters) =>
    `virtual_server 10.0.1.100 6443 {\n${masters.map((n) => `  real_server 10.0.1.${n} 6443 {\n  }\n`).join("")}}\n`;
  const cluster = replacing(new Cluster().write("lb", { [path]: file([1, 2, 3]) }));
  cluster.machines.lb.traits = { units: { keepalived: unit() } };
  const plan = cluster.plan();
  expect(planned(cluster, plan, "lb", path)).toBe(file([1, 2, 4]));
  expect(restarts(plan, "lb")).toMatchObject([{ unit: "keepalived", check: ["keepalived", "-t"], reloads: true }]);
  expect(warnings(plan)).toContain(`lb: ${HAPROXY} will change, but no haproxy was found there`);
});

test("a balancer reloads when a name that it dials leads elsewhere, and not for any other", () => {
  const moved = (name) =>
    balancing(listing([1, 2, 3]))
      .move({ [name]: "10.0.2.9" })
      .plan();
  expect(restarts(moved("master2"), "lb")).toMatchObject([{ unit: "haproxy", reloads: true }]);
  expect(changesTo(moved("worker1"), "lb", HOSTS)).not.toEqual([]);
  expect(restarts(moved("worker1"), "lb")).toEqual([]);
});

test("haproxy checks the settings that its unit names, wherever they are", () => {
  const path = "/etc/systemd/system/haproxy.service";
  const cluster = new Cluster().write("lb", {
    [path]: "[Service]\nExecStart=/usr/sbin/haproxy -Ws -f /srv/base.cfg -f /srv/lb.d\n",
    "/srv/lb.d/api.cfg": listing([1, 2, 3]),
  });
  cluster.machines.lb.traits = { units: { haproxy: unit(path) } };
  const plan = replacing(cluster).plan();
  expect(planned(cluster, plan, "lb", "/srv/lb.d/api.cfg")).toBe(listing([1, 2, 4]));
  expect(restarts(plan, "lb").at(-1).check.join(" ")).toBe("haproxy -c -f /srv/base.cfg -f /srv/lb.d");
});

const pod = (name, path, mountPath) => ({
  [`${K}/manifests/${name}.yml`]: yaml({
    kind: "Pod",
    metadata: { name },
    spec: {
      containers: [{ name, volumeMounts: [{ name: "a", mountPath }] }],
      volumes: [{ name: "a", hostPath: { path } }],
    },
  }),
});

test.each([
  ["/etc/nginx", "/etc/nginx", NGINX],
  [NGINX, NGINX, NGINX],
  ["/opt/proxy", "/etc/nginx", "/opt/proxy/nginx.conf"],
])("a static pod that mounts %s checks and restarts, and one that only watches the host does not", (path, at, file) => {
  const cluster = new Cluster().write("worker1", {
    ...pod("nginx-proxy", path, at),
    ...pod("exporter", "/etc", "/host"),
    [file]: "upstream api {\n  server 10.0.1.1:6443;\n}\n",
  });
  const plan = cluster.move({ master1: "10.0.2.1" }).plan();
  expect(restarts(plan, "worker1")).toMatchObject([
    { name: "nginx-proxy", container: "nginx-proxy", check: ["sh", "-c", expect.stringContaining("'-t'")] },
  ]);
  expect(warnings(plan)).not.toContain("will change");
});

test("a website's file that is too large to read is reported, and stops no move", () => {
  const cluster = new Cluster().move({ worker1: "10.0.2.21" });
  cluster.machines.lb.traits = { oversized: ["/etc/nginx/conf.d/blocklist.conf"] };
  expect(cluster.plan().refusals).toEqual([]);
  expect(warnings(cluster.plan())).toContain("blocklist.conf may have to follow");
});

test("a master that is given up leaves the balancer, though only etcd remembers it", () => {
  const cluster = new Cluster()
    .move({ master2: "10.0.2.2", master3: "10.0.2.3" })
    .powerOff("master1")
    .declare("master1", { state: "absent" });
  const balancer = planned(cluster, cluster.plan(), "lb", HAPROXY);
  expect(balancer.match(/10\.0\.\d\.\d+/g)).toEqual(["10.0.2.2", "10.0.2.3"]);
});
