import { expect } from "vitest";
import { BUILT_IN_DATA, expectWorking, fingerprint, writeData } from "../../support/checks.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import { expectFailure, expectRepair, expectSaid, expectUntouched, manage } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const SETTINGS =
  "/etc/hosts /etc/default/kubelet /var/lib/kubelet/kubeadm-flags.env $(find /etc/kubernetes -type f | sort)";

scenario(
  "a finished move is rolled back with etcd's data kept, and one that was killed half-way is reversed by another up",
  { kind: "lone" },
  async ({ lab, operator }) => {
    const settings = () =>
      Promise.all(lab.hosts.map((host) => host.run(`sha256sum ${SETTINGS}; stat -c '%n %a %U' ${SETTINGS}`)));
    const stored = () =>
      lab
        .kubectl(["get", "configmaps", "-A", "-o=jsonpath={.items[*].data}"])
        .then((text) => text.match(/198\.18\.[\d.]+/g));
    const goBack = async (old: Record<string, string>) => {
      await lab.powerOffAll();
      await lab.powerOnAll(old);
      operator.declareAll();
    };
    const m1 = lab.host("m1");
    await m1.run(`mkdir -p /root/.kube /home/ops/.kube
      ln -sf /etc/kubernetes/admin.conf /root/.kube/config; ln /etc/kubernetes/admin.conf /home/ops/.kube/config`);
    const expectLinked = async () =>
      expect(
        await m1.run(
          `cd /etc/kubernetes; [ -L /root/.kube/config ] && [ admin.conf -ef /home/ops/.kube/config ] && cat admin.conf`,
        ),
      ).toContain(`server: https://${m1.address}:6443`);
    await manage(operator, lab.hosts);
    const [files, objects] = [await settings(), await stored()];
    const old = await moveEveryHost(lab);
    operator.declareAll();
    await operator.up();
    await expectLinked();
    const later = await writeData(lab);
    await expectUntouched(lab.hosts, async () => {
      expectFailure(await operator.try.kubemend("rollback", "--yes"), `m1: it works now, and would stop`, old.m1);
    });

    await goBack(old);
    const before = await fingerprint(lab.host("m1"));
    const asked = await operator.try.kubemend("rollback");
    expectFailure(
      asked,
      "/etc/kubernetes/pki/apiserver.crt",
      "configmap/kube-public/cluster-info",
      "never rewound",
      "add --yes",
    );
    expect((await fingerprint(lab.host("m1"))).files).toEqual(before.files);
    await operator.kubemend("rollback", "--yes");
    expect(await settings()).toEqual(files);
    await expectLinked();
    expect(await stored()).toEqual(objects);
    await expectWorking(lab, later);
    expectSaid(await operator.kubemend("backups"), /finished, rolled back .* m1:etcd-copy/, "rollback, finished");

    await moveEveryHost(lab);
    operator.declareAll();
    await operator.interruptUp(/wait until its API server/);
    await operator.pulumi("cancel", "--yes");
    await goBack(old);
    await expectRepair(lab, operator, BUILT_IN_DATA);
    expect(await stored()).toEqual(objects);
  },
);
