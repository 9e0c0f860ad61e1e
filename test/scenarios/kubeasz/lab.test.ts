import { expect } from "vitest";
import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA, expectWorking } from "../../support/checks.ts";
import { expectPullAndLog, listExport } from "../../support/kubeasz.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "a copy of the kind kubeasz works, and its NFS stand-in follows exportfs",
  { kind: "kubeasz" },
  async ({ lab }) => {
    const [m1, w1, w2] = lab.hosts;
    await expectWorking(lab, BUILT_IN_DATA);
    await Promise.all([w1, w2].map((host) => expectPullAndLog(lab, host)));

    const bare = await lab.addHost("w3", "198.18.2.1");
    for (const path of ["/opt/kube", "/usr/bin/containerd", "/etc/containerd", "/usr/sbin/nginx"]) {
      expect(bare.has(path), path).toBe(false);
    }
    await listExport(w1, m1);
    await m1.run("sed -i s/198.18.1.114/198.18.2.1/ /etc/exports");
    await expect(listExport(bare, m1)).rejects.toThrow();
    await m1.run("exportfs -ra");
    await waitFor("the export", () => listExport(bare, m1), { seconds: 15 });
  },
);

scenario("a copy of the kind kubeasz-ha works", { kind: "kubeasz-ha" }, async ({ lab }) => {
  await expectWorking(lab, BUILT_IN_DATA);
  await expectPullAndLog(lab, lab.host("w1"));
});
