import { X509Certificate } from "node:crypto";
import { expect } from "vitest";
import { lines } from "../../lab/files.ts";
import type { Host } from "../../lab/host.ts";
import { wipeToBareOs } from "../../lab/kinds/kubekey/bare.ts";
import { ETCD_DATA, ETCD_SSL, etcdCredentials } from "../../lab/kinds/kubekey/etcd.ts";
import { KUBEADM_CONFIG } from "../../lab/kinds/kubekey/install.ts";
import type { Lab } from "../../lab/lab.ts";
import { attempt, run } from "../../lab/process.ts";
import { expectWorking, writeData } from "../../support/checks.ts";
import { memberIds, savedByRuns } from "../../support/inspect.ts";
import {
  expectHaproxyPod,
  expectHostsBlocks,
  expectOwnEtcdFiles,
  expectOwnKubeletFlags,
  expectSampleTrue,
  giveSample,
  SAMPLE,
} from "../../support/kubekey.ts";
import { withPeakMemory } from "../../support/memory.ts";
import type { Operator } from "../../support/operator.ts";
import { about, expectRefusal, expectRepair, expectSaid, markAbsent } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const KUBEADM_CALLS = "/var/log/kubeadm-calls";

const SAME_ON_EVERY_MASTER = `/usr/local/bin/{kubeadm,kubelet,kubectl,etcd,etcdctl} /usr/local/sbin/runc /opt/cni/bin/*
  /usr/bin/{containerd*,ctr} /etc/containerd/config.toml /etc/crictl.yaml /etc/modules-load.d/kube*
  /etc/systemd/system/{{containerd,kubelet,etcd}.service,{backup-etcd,k8s-certs-renew}.{service,timer}}
  /usr/local/bin/kube-scripts/k8s-certs-renew.sh ${ETCD_SSL}/ca{,-key}.pem`.replaceAll("\n", "");

const UNITS = "containerd kubelet etcd backup-etcd.timer k8s-certs-renew.timer";

const installation = (host: Host) =>
  host.run(`
    stat -c '%n %a %U' ${SAME_ON_EVERY_MASTER}
    cksum ${SAME_ON_EVERY_MASTER}
    grep '^[a-z]' /etc/sysctl.conf
    systemctl is-enabled ${UNITS}
    systemctl is-active ${UNITS}
    ctr -n k8s.io images list -q | grep -E 'busybox|kube-'`);

const dataFiles = (host: Host) => host.run(`stat -c '%n %i' ${ETCD_DATA}/member/{.,snap/db,wal/*.wal}`);

async function replaceProgram(host: Host, name: string, script: string) {
  await host.run(`install /dev/stdin /usr/local/bin/${name}`, { input: lines("#!/bin/sh", script) });
}

/** Stand-ins for another machine: `uname` and `date` lie, and small file systems cover the disk. */
async function expectUnfitMachineRefused(operator: Operator, host: Host) {
  await host.run("for path in /usr/local/bin /var/lib; do mount -t tmpfs -o size=20m small $path; done");
  await replaceProgram(host, "uname", `/usr/bin/uname "$@" | sed "s/$(/usr/bin/uname -m)/s390x/"`);
  await replaceProgram(host, "date", `exec /usr/bin/date -d '3 hours' "$@"`);
  const reasons = ["s390x", "clock is 180 minutes off", "disk"];
  await expectRefusal(operator, ...reasons.map((reason) => about(host.name, reason)));
  await host.run("umount /usr/local/bin /var/lib");
}

async function expectForeignDataRefused(operator: Operator, host: Host) {
  const etcd = ["etcd", "--name=stranger", `--data-dir=${host.root}${ETCD_DATA}`];
  await attempt(host.inNetwork(etcd), { signal: AbortSignal.timeout(3000) });
  const before = await dataFiles(host);
  await expectRefusal(operator, about(host.name, "another etcd cluster"));
  expect.soft(await dataFiles(host)).toBe(before);
  await host.run(`rm -r ${ETCD_DATA}`);
}

async function expectKubekeyCertificates(host: Host) {
  const authority = new X509Certificate(await host.readFile(`${ETCD_SSL}/ca.pem`));
  for (const use of ["member", "admin", "node"] as const) {
    const certificate = new X509Certificate(await host.readFile(etcdCredentials(use, host.name).cert));
    expect.soft(certificate.subject).toBe(`CN=etcd-${use}-${host.name}`);
    expect.soft(certificate.verify(authority.publicKey)).toBe(true);
    expect.soft(certificate.checkIP(host.address)).toBe(host.address);
  }
}

async function expectKubekeyFiles(lab: Lab, operator: Operator) {
  await expectHostsBlocks(lab);
  await expectHaproxyPod(lab, lab.host("w1"));
  for (const member of lab.members) await expectOwnEtcdFiles(member);
  expectSampleTrue(lab, operator);
}

scenario(
  "KubeKey's first master returns from a bare OS without kubeadm, and another leaves with its etcd data kept",
  { kind: "kubekey", main: true },
  async ({ lab, operator, log }) => {
    const [m1, m2, m3] = lab.masters;
    const data = await writeData(lab);
    const members = await memberIds(lab);
    const survivorsData = await Promise.all([m2, m3].map(dataFiles));
    await m2.run(`rm ${KUBEADM_CONFIG}`);
    expect.soft(await m3.readFile(KUBEADM_CONFIG)).toContain("kind: JoinConfiguration");
    // m1 gets this in place of kubeadm too, since it is copied like any program.
    for (const node of lab.nodes) await replaceProgram(node, "kubeadm", `echo "$*" >>${KUBEADM_CALLS}; exit 1`);
    await wipeToBareOs(m1);
    expect.soft(await m1.run("command -v containerd runc kubelet kubeadm etcd || true")).toBe("");

    giveSample(lab, operator);
    await operator.adoptFrom(SAMPLE);
    expect.soft(operator.config["kubemend:inventory"]).toBe(SAMPLE);
    expect.soft(JSON.stringify(operator.config)).toContain(`"password":{"secure":`);
    await expectUnfitMachineRefused(operator, m1);
    await expectForeignDataRefused(operator, m1);

    const { result, peak } = await withPeakMemory(operator, () => operator.up());
    log.line(`The provider's peak memory: ${Math.round(peak / 1e6)} MB`);
    await expectWorking(lab, data);
    const settled = await operator.expectSettled();
    expect.soft(peak).toBeLessThan(300e6);
    expectSaid(result, "remove the dead etcd member etcd-m1", /\d+ ?(%|(of|\/) ?\d+ ?Mi?B)/);
    expect.soft(result.output + settled.output).not.toMatch(/warning.*haproxy/i);

    expect.soft(await installation(m1)).toBe(await installation(m2));
    expect
      .soft(await m1.run("sysctl -n net.ipv4.ip_forward net.ipv4.ip_local_reserved_ports"))
      .toBe("1\n30000-32767\n");
    await m1.run("kubectl --kubeconfig=/root/.kube/config get nodes");
    await expectOwnKubeletFlags(m1);
    await expectKubekeyCertificates(m1);
    await expectKubekeyFiles(lab, operator);
    expect.soft((await memberIds(lab)).filter((id) => members.includes(id))).toHaveLength(2);
    expect.soft(await Promise.all([m2, m3].map(dataFiles))).toEqual(survivorsData);

    markAbsent(operator, "m3");
    await expectRepair(lab, operator, data, { masters: ["m1", "m2"] });
    await expectKubekeyFiles(lab, operator);
    expect.soft(m3.has(`${ETCD_DATA}/member`)).toBe(false);
    const [database] = await savedByRuns([m3], "**/member/snap/db");
    await m3.run(`grep -q ${data} ${database}`);
    expect.soft(await dataFiles(m2)).toBe(survivorsData[0]);

    for (const host of lab.hosts) {
      const calls = await host.run(`kubeadm by the test || cat ${KUBEADM_CALLS}`);
      expect.soft(calls, `calls of kubeadm on ${host.name}`).toBe("by the test\n");
    }
    const places = [`${operator.folder}/state`, operator.stackFile, log.folder];
    const kept = await run(["find", ...places, "-type", "f", "-exec", "cat", "{}", "+"]);
    expect.soft(kept).toContain("EtcdMember");
    expect.soft(kept).not.toContain("kk-secret");
  },
);
