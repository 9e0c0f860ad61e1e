import { join } from "node:path";
import { expect } from "vitest";
import { BUILT_IN_DATA, nameOfData, writeData } from "../lab/data.ts";
import { scheduleAndBringBack } from "../support/backups.ts";
import { expectWorking } from "../support/checks.ts";
import { acceptPutBack, awaitLog, DAMAGE_DATABASE, manageOnce, MANIFESTS, whileOff } from "../support/faults.ts";
import { acceptDataLoss, expectRepair, expectSaid } from "../support/outcomes.ts";
import { expire, moveAndRollBack, moveLive, QUOTA, repairFullEtcdAndWebhook } from "../support/repairs.ts";
import { scenario } from "../support/scenario.ts";

// The repairs that were made on kubeadm's layout, on the layouts of the other installers that clone nodes.
const LAYOUTS = {
  KubeKey: { kind: "kubekey", apiServer: `${MANIFESTS}/kube-apiserver.yaml` },
  kubeasz: { kind: "kubeasz-ha", apiServer: "/etc/systemd/system/kube-apiserver.service" },
  Kubespray: { kind: "kubespray", apiServer: `${MANIFESTS}/kube-apiserver.yaml` },
};

const SET_QUOTA = `
  if [ -e /etc/etcd.env ]; then sed -i '/QUOTA_BACKEND/d; 1i ETCD_QUOTA_BACKEND_BYTES=${QUOTA}' /etc/etcd.env
  else sed -i '/^.Service.$/a Environment=ETCD_QUOTA_BACKEND_BYTES=${QUOTA}' /etc/systemd/system/etcd.service; sed -i /--quota-backend/d /etc/systemd/system/etcd.service
  fi`;

for (const [name, { kind, apiServer }] of Object.entries(LAYOUTS)) {
  const series = { kind, series: kind };

  scenario(`${name}: expired certificates are renewed`, series, async ({ lab, operator }) => {
    await manageOnce(lab, operator);
    await expire(lab, false);
    await awaitLog(lab.host("m1"), "certificate has expired");
    expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), "expired certificates");
  });

  scenario(`${name}: a rejected setting is put back`, series, async ({ lab, operator }) => {
    const m2 = lab.host("m2");
    await manageOnce(lab, operator);
    await whileOff(m2, `sed -i s/--allow-privileged/--allow-privilege/ ${apiServer}`);
    await awaitLog(m2, "unknown flag");
    acceptPutBack(operator, await operator.try.preview());
    expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), "allow-privilege");
    expect(await m2.readFile(apiServer)).toContain("--allow-privileged");
  });

  scenario(`${name}: expired CAs are extended`, series, async ({ lab, operator }) => {
    await manageOnce(lab, operator);
    await expire(lab, true);
    await awaitLog(lab.host("m1"), "certificate has expired");
    expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), /The CA \S+ expired on/);
  });

  scenario(`${name}: a move is rolled back`, series, async ({ lab, operator }) => {
    await manageOnce(lab, operator);
    await moveAndRollBack(lab, operator);
  });

  scenario(`${name}: a quorum is lost for good, and then a snapshot is restored`, series, async ({ lab, operator }) => {
    const [m1, m2, m3] = lab.masters;
    await manageOnce(lab, operator);
    await lab.etcdctl(["snapshot", "save", join(operator.folder, "saved.db")]);
    const later = await writeData(lab);
    await Promise.all([whileOff(m1, DAMAGE_DATABASE), m2.wipe()]);
    operator.declare(m2);
    await acceptDataLoss(operator, "lost its quorum for good", `rebuilt from ${m3.name}`);
    await operator.up();
    await expectWorking(lab, later);

    operator.edit((config) => (config["kubemend:restore"] = "saved.db"));
    await acceptDataLoss(operator, "discards everything");
    await expectRepair(lab, operator, BUILT_IN_DATA);
    expect(await lab.kubectl(["get", "configmaps", "-o=name"])).not.toContain(nameOfData(later));
    operator.edit((config) => delete config["kubemend:restore"]);
  });

  scenario(`${name}: objects come back from a scheduled backup`, series, async ({ lab, operator }) => {
    await manageOnce(lab, operator);
    await scheduleAndBringBack(lab, operator);
  });

  scenario(
    `${name}: a working cluster moves while it serves`,
    { ...series, main: name === "KubeKey" },
    async ({ lab, operator }) => {
      await manageOnce(lab, operator);
      await moveLive(lab, operator);
    },
  );

  scenario(
    `${name}: a full etcd, a dead webhook and a deleted add-on take one run`,
    series,
    async ({ lab, operator }) => {
      await manageOnce(lab, operator);
      await Promise.all(lab.members.map((member) => member.run(`${SET_QUOTA}; systemctl daemon-reload`)));
      await Promise.all(lab.members.map((member) => member.run("systemctl restart etcd")));
      await lab.waitUntilWorking();
      // kubeasz runs kube-proxy as a unit.
      const hasAddon = name !== "kubeasz";
      if (hasAddon) await lab.kubectl(["-n=kube-system", "delete", "daemonset/kube-proxy"]);
      await repairFullEtcdAndWebhook(lab, operator, ...(hasAddon ? ["made daemonset/kube-system/kube-proxy"] : []));
    },
  );
}
