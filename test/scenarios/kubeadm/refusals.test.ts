import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Host } from "../../lab/host.ts";
import type { Lab } from "../../lab/lab.ts";
import { waitFor } from "../../lab/wait.ts";
import { expectWorking, writeData } from "../../support/checks.ts";
import { RUNS } from "../../support/inspect.ts";
import {
  about,
  expectFailure,
  expectRefusal,
  expectSaid,
  expectUntouched,
  manage,
  markAbsent,
  MASTER,
  WORKER,
} from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const CA_KEY = "/etc/kubernetes/pki/ca.key";

/** A stand-in, since real swap would be the machine's: the host sees a file in place of its /proc/swaps. */
async function pretendSwap(host: Host, devices: string[]) {
  await host.writeFile("/run/swaps", ["Filename Type Size Used Priority", ...devices, ""].join("\n"));
  await host.run("mount --bind /run/swaps /proc/swaps");
}

/** A stand-in for another package: a script that only prints a version. */
async function pretendKubelet(host: Host, version: string) {
  await host.run("rm /usr/bin/kubelet");
  await host.writeFile("/usr/bin/kubelet", `#!/bin/sh\necho Kubernetes ${version}\n`);
  await host.run("chmod +x /usr/bin/kubelet");
}

const addStranger = (lab: Lab) => lab.addHost("stranger", "198.18.3.1", { from: ["lone", "m1"] });

scenario(
  "many mistakes in the stack and on the hosts are reported together, and nothing changes",
  { kind: "ha", main: true },
  async ({ lab, operator }) => {
    await operator.adopt(["m1"]);
    for (const node of lab.nodes) await pretendSwap(node, []);
    for (const master of lab.masters) await master.run(`rm ${CA_KEY}`);
    await lab.host("lb").run("rm /etc/sudoers.d/*");
    const nfs = await lab.addHost("nfs", "198.18.1.50", { plain: true });
    const w2 = await lab.addHost("w2", "198.18.1.22");
    await pretendSwap(w2, ["/swapfile file 1048572 0 -2"]);
    await pretendKubelet(w2, "v1.30.0");
    await w2.run("echo 0 >/proc/sys/net/ipv4/ip_forward");

    operator.declare(w2, WORKER);
    operator.declare(nfs, { ssh: { user: "unknown" } });
    operator.declare("lb", { ssh: { user: "ops" } });
    operator.declare("m1", { lables: { rack: "a" } });
    operator.declare("m2", { hostKey: lab.host("m1").hostKey() });
    operator.declare("m3", { address: "198.18.1.99" });
    operator.edit((config) => {
      config["kubemend:endpiont"] = "198.18.1.10:6443";
      config["kubemend:nodes"].w7 = { ...WORKER, address: "198.18.1.300" };
      for (const name of ["w8", "w9"]) config["kubemend:nodes"][name] = { ...WORKER, address: "198.18.1.28" };
    });

    await expectUntouched(lab.hosts, async () => {
      await expectRefusal(
        operator,
        "Nothing was changed",
        /kubemend:endpiont.*Did you mean endpoint/,
        about("m1", "lables.*Did you mean labels"),
        about("w7", "198.18.1.300.* is not .*Correct it"),
        about("w8, w9", "the same address.*Give every node its own"),
        about("m3", "does not answer at 198.18.1.99.*correct its address"),
        about("m2", "host key .* has changed.*set hostKey"),
        about("nfs", "login as unknown .* failed.*ssh.user"),
        about("lb", "sudo failed.*sudoPassword"),
        about("w2", `CA key ${CA_KEY}.*kubemend:caKeys`),
        about("w2", "kubelet version is v?1.30.0.*Install"),
        about("w2", "swap is on.*swapoff"),
        about("w2", "forwarding is off.*ip_forward"),
      );
      expectFailure(await operator.try.up(), "Nothing was changed");
    });
  },
);

scenario(
  "two masters are off and another cluster's master takes an address: nothing is forced, and it is not touched",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m1, m2, m3] = lab.masters;
    const data = await writeData(lab);
    await manage(operator, [m1]);
    const stranger = await addStranger(lab);

    await Promise.all([m2.powerOff(), m3.powerOff()]);
    const waitForThem = async () => {
      expectSaid(await operator.preview(), "m2 and m3 do not answer", "may only be off");
      expectFailure(await operator.try.up(), "may only be off");
    };
    await expectUntouched([m1], waitForThem, { except: "processes" });

    await m2.powerOn();
    await stranger.reboot(m3.address);
    operator.declare(m3, { hostKey: stranger.hostKey() });
    const refuse = async () => expectFailure(await operator.try.up(), about("m3", "belongs to another cluster"));
    await expectUntouched([m1, m2, stranger], refuse, { except: "processes" });

    await stranger.powerOff();
    await m3.powerOn();
    operator.declare(m3);
    await lab.waitUntilWorking();
    await expectWorking(lab, data);
    await operator.expectSettled();
  },
);

scenario(
  "plans that endanger the data are refused: bad snapshots, the last CA key, no quorum, a full disk",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m1, m2, m3] = lab.masters;
    const stranger = await addStranger(lab);
    const m4 = await lab.addHost("m4", "198.18.1.4");
    await operator.adopt([m1]);
    const stack = readFileSync(operator.stackFile);
    const refuses = async (change: () => unknown, ...fragments: (string | RegExp)[]) => {
      await change();
      await expectUntouched([m1, m2, m4], () => expectRefusal(operator, ...fragments), { except: "processes" });
      writeFileSync(operator.stackFile, stack);
    };
    const restoreFrom = (file: string) => () => operator.edit((config) => (config["kubemend:restore"] = { file }));

    const corrupt = join(operator.folder, "corrupt.db");
    await lab.etcdctl(["snapshot", "save", corrupt]);
    writeFileSync(corrupt, readFileSync(corrupt).fill("damaged", 20_000, 21_000));
    await refuses(restoreFrom("corrupt.db"), "corrupt or cut short");

    await waitFor("the other cluster to publish its CA", () =>
      lab.kubectl(["get", "configmap", "kube-root-ca.crt"], { on: stranger }),
    );
    await lab.etcdctl(["snapshot", "save", join(operator.folder, "foreign.db")], { on: stranger });
    await refuses(restoreFrom("foreign.db"), "from another cluster");

    for (const master of [m2, m3]) await master.run(`rm ${CA_KEY}`);
    await refuses(() => markAbsent(operator, "m1"), about("m1", "holds the only key of the CA"));

    for (const master of lab.masters) await master.run(`mkdir -p ${RUNS}; mount -t tmpfs -o size=1m small ${RUNS}`);
    await refuses(() => operator.declare(m4, MASTER), "MiB of disk are free");
    for (const master of lab.masters) await master.run(`umount ${RUNS}`);

    // Without m2, the two members that are left would need m3 for a quorum.
    await m3.powerOff();
    markAbsent(operator, "m2");
    const hold = async () => {
      expectSaid(await operator.preview(), "membership cannot change while m3");
      expectFailure(await operator.try.up(), "membership cannot change while m3");
    };
    await expectUntouched([m1, m2], hold, { except: "processes" });
    expect(await lab.etcdctl(["member", "list"])).toContain(`https://${m2.address}:2380`);
  },
);
