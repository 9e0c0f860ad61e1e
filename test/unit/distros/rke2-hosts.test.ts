import { describe, expect, test } from "vitest";
import { settingsFor, sharedSettings } from "../../../provider/installers/rke2/inherit.ts";
import { joinRke2 } from "../../../provider/installers/rke2/operations.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { verify } from "../../../provider/operations/verify.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { planned, stepsBut, stepsOf } from "../support/plans.ts";
import { CONFIG, DATA, Rke2Cluster, TOKEN } from "../support/rke2-cluster.ts";

const OURS = `${CONFIG}.d/z.yaml`;
const refusalsOf = (cluster) => cluster.plan().refusals.map(describeProblem).join("\n");
const changesOf = (plan) => stepsBut(plan, saveLedger, verify);

describe("a server's etcd", () => {
  const ETCD_CONFIG = `${DATA}/server/db/etcd/config`;
  const flagsOf = (cluster) => cluster.observed().hosts.s1.components.etcd.flags;

  test("has the listeners that RKE2 gave it, and none of the settings of a first start or a reset", () => {
    const listeners = {
      "listen-client-urls": "https://[::1]:2379,https://[fd00::2379]:2379",
      "listen-client-http-urls": "https://[::1]:2382",
      "listen-metrics-urls": "http://[::1]:2381",
    };
    const written = {
      ...listeners,
      "advertise-client-urls": "https://[fd00::2379]:2379",
      "initial-advertise-peer-urls": "https://[fd00::9]:2380",
      "force-new-cluster": true,
    };
    const flags = flagsOf(new Rke2Cluster().write("s1", { [ETCD_CONFIG]: JSON.stringify(written) }));
    expect(flags).toMatchObject({ ...listeners, "initial-advertise-peer-urls": "https://[fd00::2379]:2380" });
    expect(flags).not.toHaveProperty("force-new-cluster");
  });

  test("is on the loopback address of the first service range, if that file is gone", () => {
    const cluster = new Rke2Cluster().write("s1", { [`${CONFIG}.d/z.yaml`]: "service-cidr: fd01::/112,10.9.0.0/16" });
    delete cluster.machines.s1.files[ETCD_CONFIG];
    expect(flagsOf(cluster)["listen-client-urls"]).toBe("https://[::1]:2379");
  });
});

describe("a newcomer", () => {
  function inherited(settings, unit = "rke2-server") {
    const cluster = new Rke2Cluster().write("s1", { [OURS]: JSON.stringify(settings) }).add("s4", "10.0.1.4");
    const { s1, s4 } = cluster.observed().hosts;
    const interfaces = [{ address: "10.7.0.4", prefix: 16 }, ...s4.interfaces];
    return settingsFor(s1, unit, parseDeclaration({ nodes: cluster.nodes }).spec, { ...s4, interfaces });
  }

  test.each([
    [
      "etcd-arg",
      "listen-metrics-urls=http://127.0.0.1:2381,http://10.0.1.1:2381",
      "listen-metrics-urls=http://127.0.0.1:2381,http://10.0.1.4:2381",
    ],
    ["kube-apiserver-arg", "--advertise-address=10.0.1.1", "--advertise-address=10.0.1.4"],
    ["kube-scheduler-arg", "bind-address=10.7.0.1", "bind-address=10.7.0.4"],
    ["kube-proxy-arg", "metrics-bind-address=10.0.1.1:10249", "metrics-bind-address=10.0.1.4:10249"],
    ["kubelet-arg", "address=10.0.1.1", "address=10.0.1.4"],
    ["kube-controller-manager-arg", "bind-address=0.0.0.0", "bind-address=0.0.0.0"],
    ["kube-apiserver-arg", "oidc-issuer-url=https://10.0.1.1:5556", "oidc-issuer-url=https://10.0.1.1:5556"],
    ["etcd-arg", "listen-metrics-urls=http://[fd00::1]:2381", []],
    ["kube-proxy-arg", "hostname-override=s1", []],
  ])("has only its own address where it listens: %s %s", (name, theirs, own) => {
    expect(inherited({ [name]: [theirs] })[name]).toEqual([own].flat());
  });

  test("keeps a service that merely runs on the sibling's host", () => {
    const settings = { "etcd-s3-endpoint": "10.0.1.1:9000", "system-default-registry": "10.0.1.1:5000" };
    expect(inherited(settings)).toMatchObject(settings);
  });

  test("that is an agent gets all the settings for the kubelet and the runtime, and no other", () => {
    const settings = {
      "cloud-provider-config": "/etc/cloud.conf",
      "default-runtime": "crun",
      "disable-default-registry-endpoint": "true",
      "image-credential-provider-bin-dir": "/opt/providers",
      "image-credential-provider-config": "/etc/providers.yaml",
      "nonroot-devices": "true",
    };
    const all = { ...settings, "etcd-s3-secret-key": "secret" };
    expect(inherited(all, "rke2-agent")).toEqual({ ...settings, profile: "cis" });
  });

  test("gets a boolean in the spelling that a flag takes", () => {
    const { s1 } = new Rke2Cluster().write("s1", { [OURS]: "selinux: yes\n" }).observed().hosts;
    expect(sharedSettings(s1, "rke2-agent").selinux).toBe("true");
  });

  test.each([
    ["s2", "rke2-server", false],
    ["s2", "rke2-agent", true],
    ["a1", "rke2-agent", false],
  ])("goes by the environment of the unit that it will run: on %s, a token for %s", (name, unit, needsToken) => {
    const plan = new Rke2Cluster()
      .wipe(name)
      .write(name, { [`/etc/default/${unit}`]: `RKE2_TOKEN=${TOKEN}\n` })
      .plan();
    expect(stepsOf(plan, joinRke2)[0].setup.token).toBe(needsToken);
  });

  describe("that is not hardened", () => {
    const notes = { "rke2-kernel-lacks": "kernel.panic=10", "rke2-no-etcd-user": "" };

    test("is refused under the cluster's profile, and only a server needs the user", () => {
      const refusals = refusalsOf(new Rke2Cluster().wipe("s2", { notes }).wipe("a1", { notes }));
      expect(refusals).toMatch(
        /a1: .*kernel.panic=10[^]*s2: with the profile cis, .* kernel.panic=10[^]*s2: .* named etcd/,
      );
      expect(refusals).not.toMatch(/a1: .* named etcd/);
    });

    test.each([
      ["profile: ''", /^$/],
      ["profile: etcd", /^s2: with the profile etcd, a server .* named etcd[^\n]*$/],
      ["profile: cis-1.23", /kernel.panic=10/],
      ["profile: ''\nprotect-kernel-defaults: yes", /^s2: with protect-kernel-defaults, [^\n]*$/],
    ])("goes by its own %j", (settings, expected) => {
      expect(refusalsOf(new Rke2Cluster().wipe("s2", { notes }).write("s2", { [CONFIG]: settings }))).toMatch(expected);
    });
  });
});

describe("a move", () => {
  test.each([
    ["the unit's third environment file", "/usr/local/lib/systemd/system/rke2-server.env", "RKE2_URL=https://@:9345\n"],
    ["the owner's chart settings", `${DATA}/server/manifests/rke2-cilium-config.yaml`, "k8sServiceHost: @\n"],
    ["the owner's static pod", `${DATA}/agent/pod-manifests/proxy.yaml`, "args: [--upstream=@:6443]\n"],
  ])("is followed in %s", (_, path, text) => {
    const cluster = new Rke2Cluster().write("s2", { [path]: text.replace("@", "10.0.1.1") }).move({ s1: "10.0.1.9" });
    if (path.endsWith(".env")) cluster.machines.s2.environmentFiles = [path];
    expect(planned(cluster, cluster.plan(), "s2", path)).toBe(text.replace("@", "10.0.1.9"));
  });

  test("names an owner's manifest that is too large to follow it", () => {
    const path = `${DATA}/server/manifests/all.yaml`;
    const cluster = new Rke2Cluster().move({ s1: "10.0.1.9" });
    const { hosts } = cluster.observed();
    Object.assign(hosts.s2, { oversized: [path], notes: { ...hosts.s2.notes, "rke2-manifest-1": path } });
    expect(cluster.plan({}, { hosts }).warnings.map(describeProblem).join()).toMatch(`s2: ${path} is too large`);
  });

  test("leaves a Node's name that is its first address", () => {
    const cluster = new Rke2Cluster().write("s2", { [OURS]: 'node-name: "10.0.1.2"\ntls-san: [10.0.1.2]\n' });
    const plan = cluster.move({ s2: "10.0.1.9" }).plan();
    expect(planned(cluster, plan, "s2", OURS)).toBe('node-name: "10.0.1.2"\ntls-san: [10.0.1.9]\n');
  });
});

test.each([
  ["a boolean in capitals", (c) => c.write("s1", { [CONFIG]: "disable-etcd: False\nwith-node-id: no\n" })],
  ["a boolean in quotes", (c) => c.write("s1", { [CONFIG]: 'disable-etcd: "False"\ndata-dir: ~\n' })],
  ["a marker after the settings", (c) => c.write("s1", { [CONFIG]: "cni: canal\n---\n" })],
  ["RKE2's file for etcd missing", (c) => delete c.machines.s1.files[`${DATA}/server/db/etcd/config`]],
])("a healthy cluster with %s is left alone", (_, happen) => {
  const cluster = new Rke2Cluster();
  happen(cluster);
  expect([refusalsOf(cluster), changesOf(cluster.plan())]).toEqual(["", []]);
});

test.each([
  [/s1: .*disable-etcd/, (c) => c.write("s1", { [CONFIG]: "disable-etcd: On\n" })],
  [/s1: .*etcd's wal-dir/, (c) => c.write("s1", { [CONFIG]: "etcd-arg: --wal-dir=/wal\n" })],
  [/s1: its etcd-arg has force-new-cluster/, (c) => c.write("s1", { [CONFIG]: "etcd-arg: [force-new-cluster=true]" })],
  [/s1: a reset has its scratch folder mounted/, (c) => c.write("s1", { [`${DATA}/server/db/kubemend-scratch`]: "" })],
  [
    /^s1: RKE2 does not tell its version \(rke2: Killed\)[^\n]*$/,
    (c) => (c.machines.s1.notes = { rke2: undefined, "rke2-fault": "rke2: Killed" }),
  ],
])("refused: %s", (reason, happen) => {
  const cluster = new Rke2Cluster();
  happen(cluster);
  expect(refusalsOf(cluster)).toMatch(reason);
});
