import { expect } from "vitest";
import { bash } from "../lab/process.ts";
import { expectMembers, expectNoneLost, expectWorking, fingerprint, writeData, writeLoad } from "../support/checks.ts";
import { scenario } from "../support/scenario.ts";

const knock = (address: string) => `timeout 1 bash -c ': </dev/tcp/${address}/22'`;

scenario(
  "the lab powers, moves, wipes and partitions hosts",
  { kind: "lone", power: "off", main: true },
  async ({ lab }) => {
    const w1 = lab.host("w1");
    await w1.writeFile("/root/note", "kept");
    await w1.powerOn("198.18.3.50");
    expect(await w1.readFile("/root/note")).toBe("kept");

    const blank = await lab.addHost("w2", "198.18.3.51");
    await blank.isolate();
    await expect(w1.run(knock(blank.address))).rejects.toThrow();
    expect((await lab.inside(bash(knock(blank.address)))).code).toBe(0);
    await blank.rejoin();
    await blank.addAddress("198.18.3.52");
    await blank.addInterface("198.18.4.1", { defaultRoute: true });
    await blank.removeAddress("198.18.3.51");
    expect(blank.address).toBe("198.18.3.52");
    await blank.reboot();
    for (const address of [blank.address, "198.18.4.1"]) await w1.run(knock(address));

    const oldKey = w1.hostKey();
    await w1.wipe();
    expect(w1.hostKey()).not.toBe(oldKey);
    expect(w1.has("/root/note") || w1.has("/etc/kubernetes/kubelet.conf")).toBe(false);
    expect((await lab.inside(["ssh-keyscan", "-t", "ed25519", w1.address])).stdout).toContain(w1.hostKey());
    const ssh = [
      "ssh",
      "-F",
      "none",
      "-i",
      lab.identity,
      "-oUserKnownHostsFile=/dev/null",
      "-oStrictHostKeyChecking=no",
    ];
    expect((await lab.inside([...ssh, `ops@${w1.address}`, "sudo ctr -n k8s.io images ls"])).stdout).toContain("etcd");
  },
);

scenario("the checks pass after a power cut under load, and notice damage", { kind: "ha" }, async ({ lab }) => {
  const m1 = lab.host("m1");
  const data = await writeData(lab);
  const before = await fingerprint(m1);
  expect(before.processes).toHaveLength(6);
  expect(await fingerprint(m1)).toEqual(before);

  const load = await writeLoad(lab);
  await lab.powerOffAll();
  await lab.powerOnAll();
  await expectWorking(lab, data);
  await expectNoneLost(lab, load);

  await m1.run("touch /etc/hosts");
  const after = await fingerprint(m1);
  expect(after.files["/etc/hosts"]).not.toBe(before.files["/etc/hosts"]);
  expect(after.processes).not.toEqual(before.processes);
  await lab.etcdctl(["del", (await load.acknowledged)[0]]);
  await expect(expectNoneLost(lab, load)).rejects.toThrow("lacks 1 of");
  await expect(expectMembers(lab, [m1])).rejects.toThrow("peer URLs");
});
