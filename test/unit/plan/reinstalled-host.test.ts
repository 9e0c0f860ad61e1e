import { expect, test } from "vitest";
import { UPSTREAM_RESOLVERS } from "../../../provider/model/software.ts";
import { readRuntime } from "../../../provider/observe/runtime.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster } from "../support/cluster.ts";
import { KUBELET_FLAGS, KUBELET_UNIT } from "../support/kubeadm-files.ts";
import { planned } from "../support/plans.ts";

const CONFIG = "/var/lib/kubelet/config.yaml";
const SOCKET = "socket /run/containerd/containerd.sock\n";
const answer = (name, ...lines) => `${lines.map((line) => `${name} ${line}\n`).join("")}read ${name}\n`;
const LOADED = answer("plugins", "io.containerd.grpc.v1   cri   -   ok   ");

/** In the form of containerd 2, with a second runtime that is not the default. */
function dump({ systemd = false, disabled = "" } = {}) {
  const options = (name) => `  [plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.${name}.options]`;
  const lines = [`disabled_plugins = [${disabled}]`, "  default_runtime_name = 'runc'", options("kata")];
  return answer(
    "containerd",
    ...lines,
    `  SystemdCgroup = ${!systemd}`,
    options("runc"),
    `  SystemdCgroup = ${systemd}`,
  );
}

const SOUND = SOCKET + dump() + LOADED;
const software = (output, more = {}) => ({ files: [], images: [], runtime: readRuntime(output), ...more });

/** master2 is wiped, and master1 is its sibling, with these lines in its kubelet's settings. */
function rejoin(newcomer, sibling = software(SOUND), settings = "", cluster = new Cluster().wipe("master2")) {
  cluster.write("master1", {
    [CONFIG]: cluster.read("master1", CONFIG) + settings,
    [KUBELET_FLAGS]: 'KUBELET_KUBEADM_ARGS=""\n',
  });
  const plan = cluster.plan({}, { installed: { master1: sibling, master2: newcomer } });
  const [refused, warned] = [plan.refusals, plan.warnings].map((problems) => problems.map(describeProblem).join("\n"));
  return { refused, warned, settings: planned(cluster, plan, "master2", CONFIG, "master1") };
}

test("a host that is set up like its sibling joins without a word", () => {
  expect(rejoin(software(SOUND))).toMatchObject({ refused: "", warned: "" });
});

test.each([
  ["disabled", dump({ disabled: "'io.containerd.grpc.v1.cri'" }), "under disabled_plugins"],
  ["disabled by its short name", dump({ disabled: '"cri"' }), "under disabled_plugins"],
  ["enabled only since containerd started", dump() + answer("plugins"), "started without it"],
  ["broken", dump() + answer("plugins", "io.containerd.grpc.v1 cri linux/amd64 error"), "did not load"],
])("a CRI plugin that is %s is refused", (_, output, cause) => {
  expect(rejoin(software(SOCKET + output)).refused).toMatch(
    new RegExp(`^master2: containerd's CRI plugin is off: .*${cause}`),
  );
});

test("a containerd without its CRI plugin shows no cgroup driver, and is not said to have a wrong one", () => {
  const off = software(SOCKET + answer("containerd", 'disabled_plugins = ["cri"]'));
  expect(rejoin(off, software(SOCKET + dump({ systemd: true })), "cgroupDriver: systemd\n").refused).not.toContain(
    "cgroup",
  );
});

test("another cgroup driver is refused, unless it is the one that the kubelet asks for", () => {
  const systemd = software(SOCKET + dump({ systemd: true }) + LOADED);
  expect(rejoin(software(SOUND), systemd, "cgroupDriver: systemd\n").refused).toContain("Set SystemdCgroup = true");
  expect(rejoin(systemd, software(SOUND), "cgroupDriver: systemd\n").refused).toBe("");
});

test.each([
  ["cri-dockerd", "/run/cri-dockerd.sock", answer("docker", "systemd"), answer("docker", "cgroupfs")],
  [
    "crio",
    "/run/crio/crio.sock",
    answer("cri-o", '# cgroup_manager = "systemd"'),
    answer("cri-o", 'cgroup_manager = "cgroupfs"'),
  ],
])("%s has to run, with the sibling's driver", (name, socket, systemd, cgroupfs) => {
  const settings = `cgroupDriver: systemd\ncontainerRuntimeEndpoint: unix:///var${socket}\n`;
  const refusalOf = (output) => rejoin(software(output), software(`socket ${socket}\n${systemd}`), settings).refused;
  expect(refusalOf(SOUND)).toContain(`master2: ${name} is not running: nothing listens at ${socket}.`);
  expect(refusalOf(`socket ${socket}\n${cgroupfs}`)).toContain("uses the cgroup driver cgroupfs");
  expect(refusalOf(`socket /var${socket}\n${systemd}${dump({ disabled: '"cri"' })}`)).toBe("");
});

test("a kubelet without kubeadm's drop-in is refused", () => {
  const [, dropIn] = Object.keys(KUBELET_UNIT);
  const plan = new Cluster()
    .wipe("worker1")
    .write("worker1", { [dropIn]: undefined })
    .plan();
  expect(plan.refusals).toMatchObject([{ node: "worker1", found: expect.stringContaining(dropIn) }]);
});

test("the file of name servers is the host's own where systemd-resolved decides it, and is asked for otherwise", () => {
  const [has, lacks] = ["has", "lacks"].map((verb) => software(`${SOUND}${verb} ${UPSTREAM_RESOLVERS}\n`));
  expect(rejoin(lacks, has, `resolvConf: ${UPSTREAM_RESOLVERS}\n`).settings).toContain(
    'resolvConf: "/etc/resolv.conf"\n',
  );
  expect(rejoin(has, lacks).settings).toContain(`resolvConf: "${UPSTREAM_RESOLVERS}"\n`);
  expect(rejoin(has, has).settings).not.toContain("resolvConf");
  const { refused } = rejoin(software(`${SOUND}lacks /etc/pods.conf\n`), has, "resolvConf: /etc/pods.conf\n");
  expect(refused).toContain("master2: it lacks /etc/pods.conf");
});

test("a peer port that is blocked is refused, and one that could not be tried is warned of", () => {
  const dialled = (blocked) =>
    rejoin(software(SOUND, { failedDials: [{ from: "master3", to: "master2", port: 2380, blocked, cause: "why." }] }));
  expect(dialled(true).refused).toContain("master3 cannot connect to etcd's peer port 2380 on master2: why.");
  expect(dialled(false)).toMatchObject({ refused: "", warned: expect.stringContaining("not known whether master3") });
});

test("what could not be read is said with its error, and stands for neither nothing nor everything", () => {
  const unlisted = software(SOUND, { files: undefined, filesFault: "dpkg-query: error" });
  expect(rejoin(unlisted).refused).toMatch(/^master2: its programs could not be listed.*dpkg-query: error/);
  expect(rejoin(software(SOUND), unlisted).refused).toMatch(/^master1: its programs could not be listed/);
  for (const unread of [software(`${SOCKET}fault containerd timed out\n`), { files: [], runtimeFault: "timed out" }])
    expect(rejoin(unread)).toMatchObject({ refused: "", warned: expect.stringContaining("(master2: timed out)") });
  const loose = {
    files: [{ path: "/opt/bin/kubelet", mode: "755", bytes: 1 }],
    images: undefined,
    imagesFault: "no podman",
  };
  expect(rejoin(software(SOUND), software(SOUND, loose)).warned).toContain("master1's could not be listed: no podman");
});

test("a kubelet's unit without the drop-in that a package brings is refused", () => {
  const dropIn = "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf";
  const cluster = new Cluster().wipe("master2");
  delete cluster.machines.master2.files[dropIn];
  expect(rejoin(software(SOUND), software(SOUND), "", cluster).refused).toContain(
    `master2: its kubelet's unit lacks ${dropIn}`,
  );
});
