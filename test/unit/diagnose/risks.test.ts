import { expect, test } from "vitest";
import { digestOf } from "../../../provider/plan/approval.ts";
import { describeOutlook } from "../../../provider/plan/print.ts";
import { healthOf } from "../../../provider/plan/result.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster } from "../support/cluster.ts";
import { KUBELET_UNIT } from "../support/kubeadm-files.ts";

const API_SERVER = "/etc/kubernetes/manifests/kube-apiserver.yaml";

function planWith(change, edit = (cluster) => cluster) {
  const cluster = edit(new Cluster().adopt());
  const { hosts, members } = cluster.observed();
  const set = (name, traits) => (hosts[name] = { ...hosts[name], ...traits });
  change({ hosts, members, set });
  return cluster.plan({}, { hosts, members });
}

const withFlag = (cluster, name, flag) =>
  cluster.write(name, {
    [API_SERVER]: cluster.read(name, API_SERVER).replace(/( *- )kube-apiserver\n/, `$&$1${flag}\n`),
  });
const onMasters = (flagOf) => (cluster) =>
  [1, 2, 3].reduce((all, n) => withFlag(all, `master${n}`, flagOf(n)), cluster);
const disabling = ({ hosts, set }) =>
  set("worker1", {
    units: { ...hosts.worker1.units, containerd: { ...hosts.worker1.units.containerd, enabled: false } },
  });
const nothing = () => {};

test.each([
  ["UnitNotEnabled", "worker1: containerd is not enabled", disabling],
  [
    "SwapInFstab",
    "worker1: /etc/fstab",
    nothing,
    (cluster) => cluster.write("worker1", { "/etc/fstab": "/swap none swap sw 0 0\r\n" }),
  ],
  [
    "DiskFilling",
    "master2: 91% of the inodes of /data",
    ({ set }) => set("master2", { disks: [{ mount: "/data", of: "inodes", percent: 91 }] }),
  ],
  [
    "EtcdNearQuota",
    "1741 MiB of its quota of 2048 MiB",
    ({ members }) => (members.master1.storage.bytes = 1.7 * 2 ** 30),
  ],
  ["SlowSyncs", "master3: 4% of etcd's syncs", ({ members }) => (members.master3.storage.slowSyncs = 200)],
  [
    "FlagsDiffer",
    "--oidc-client-id (master1, master3 | master2)",
    nothing,
    (cluster) => withFlag(cluster, "master2", "--oidc-client-id=hidden"),
  ],
  [
    "WouldNotStart",
    "needs /etc/kubernetes/pki/tokens.csv",
    nothing,
    onMasters(() => "--token-auth-file=/etc/kubernetes/pki/tokens.csv"),
  ],
])("%s is a risk, and no change", (reason, text, change, edit) => {
  const plan = planWith(change, edit);
  expect(plan.risks.map((risk) => [risk.reason, describeProblem(risk)])).toEqual([
    [reason, expect.stringContaining(text)],
  ]);
  expect([healthOf(plan), digestOf(plan, [])]).toEqual(["healthy", ""]);
  expect(describeOutlook(plan)).not.toContain("hidden");
});

test.each([
  [
    "a runtime that an enabled unit pulls in",
    disabling,
    (cluster) => {
      const [path] = Object.keys(KUBELET_UNIT);
      return cluster.write("worker1", {
        [path]: `[Unit]\nWants=network.target containerd.service\n${cluster.read("worker1", path)}`,
      });
    },
  ],
  [
    "swap that is commented out or noauto",
    nothing,
    (cluster) => cluster.write("worker1", { "/etc/fstab": "#/a none swap sw 0 0\n/b none swap noauto 0 0\n" }),
  ],
  ["flags that name their own host", nothing, onMasters((n) => `--oidc-issuer-url=https://10.0.1.${n}/master${n}`)],
  [
    "lists in another order",
    nothing,
    onMasters((n) => `--feature-gates=${n === 1 ? "A=true,B=true" : "B=true,A=true"}`),
  ],
])("%s: no risk", (_, change, edit) => expect(planWith(change, edit).risks).toEqual([]));

test("metrics that are missing, and hashes that could not be had, are listed as not checked", () => {
  const plan = planWith(({ members }) => Object.assign(members.master1, { storage: undefined, hash: undefined }));
  expect(describeOutlook(plan)).toMatch(/^Not checked:\n.*same data.*\n- master1: .*quota.*\n- master1: .*fast enough/);
});
