import { expect } from "vitest";
import { writeTree } from "../../lab/files.ts";
import { addBareHost } from "../../lab/kinds/kubekey/bare.ts";
import { configSample } from "../../lab/kinds/kubekey/config-sample.ts";
import { etcdCredentials } from "../../lab/kinds/kubekey/etcd.ts";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import {
  expectHaproxyPod,
  expectHostsBlocks,
  expectNoFileNames,
  expectOwnEtcdFiles,
  expectOwnKubeletFlags,
  expectSampleTrue,
  giveSample,
  SAMPLE,
  sampleText,
} from "../../support/kubekey.ts";
import { expectForgotten, expectRepair, expectSaid, WORKER } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "every address of a KubeKey cluster changes, config-sample.yaml follows, and a bare worker joins",
  { kind: "kubekey", power: "off" },
  async ({ lab, operator }) => {
    const w1 = lab.host("w1");
    giveSample(lab, operator);
    // `kk` keeps the certificates that it issued beside the file, and would hand them out again.
    const cached = await lab.host("m1").readFile(etcdCredentials("member", "m1").cert);
    await writeTree(operator.folder, { "kubekey/pki/etcd/member-m1.pem": cached });
    const old = Object.values(await moveEveryHost(lab));
    await operator.adopt(lab.hosts);
    operator.edit((config) => (config["kubemend:inventory"] = SAMPLE));

    const moved = await expectRepair(lab, operator, BUILT_IN_DATA);
    expectSaid(moved, "kubekey/pki");
    expect.soft(moved.output).not.toMatch(/warning.*haproxy/i);
    expect.soft(sampleText(operator)).toBe(configSample(lab));
    await expectHostsBlocks(lab);
    await expectHaproxyPod(lab, w1);
    for (const member of lab.members) await expectOwnEtcdFiles(member);
    await expectNoFileNames(lab, old);
    await expectForgotten(lab, old);

    const w2 = await addBareHost(lab, "w2", "198.18.2.22");
    operator.declare(w2, { ...WORKER, balancerFrom: "w1" });
    await expectRepair(lab, operator, BUILT_IN_DATA, { nodes: ["m1", "m2", "m3", "w1", "w2"] });
    await expectHaproxyPod(lab, w2);
    await expectHostsBlocks(lab);
    await expectOwnKubeletFlags(w2);
    expectSampleTrue(lab, operator);
    expect.soft(await w2.readFile("/etc/kubernetes/kubelet.conf")).toContain("server: https://127.0.0.1:6443");
    const mastersOnly = ["/etc/ssl/etcd/ssl/ca-key.pem", "/etc/kubernetes/pki/ca.key", "/etc/etcd.env"];
    expect.soft(mastersOnly.filter((path) => w2.has(path))).toEqual([]);
  },
);
