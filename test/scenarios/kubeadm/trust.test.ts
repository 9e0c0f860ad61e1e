import { globSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import type { Host } from "../../lab/host.ts";
import { bash, run } from "../../lab/process.ts";
import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { UP } from "../../support/operator.ts";
import { expectFailure, expectRepair, expectSaid, expectUntouched, WORKER } from "../../support/outcomes.ts";
import { commandLineOf, ofEachProcess, whileWatching } from "../../support/processes.ts";
import { scenario } from "../../support/scenario.ts";

const PASSWORD = "it's $(a) secret";
const STORAGE = "198.18.3.50";
const TEMPORARY = "/tmp/kubemend-*/*";

/** A line from the middle of each private key, as it is and as a kubeconfig would embed it. */
async function keyFragments(host: Host) {
  const keys = await host.run("for key in $(find /etc/kubernetes/pki -name '*.key'); do sed -n 4p $key; done");
  const embedded = await host.run("grep -ho 'client-key-data: .*' /etc/kubernetes/*.conf | cut -c 200-260");
  return (keys + embedded).match(/.{40,}/g)!;
}

/** What kubemend keeps for its open connections. Sockets, and files that have just gone, cannot be read. */
const temporaryFiles = (except: string[]) =>
  globSync(TEMPORARY)
    .filter((path) => !except.includes(path))
    .flatMap((path) => {
      try {
        return readFileSync(path, "utf8");
      } catch {
        return [];
      }
    });

scenario(
  "a second operator is told who holds the lock, no secret leaks, and a worker's lies change no other host",
  { kind: "lone", main: true },
  async ({ lab, operator, newOperator, log }) => {
    const [m1, w1] = lab.hosts;
    const rival = newOperator();
    await Promise.all([operator, rival].map((one) => one.adopt(lab.hosts)));
    for (const host of lab.hosts) {
      await host.run("chpasswd; echo 'ops ALL=(ALL) ALL' >/etc/sudoers.d/ops", { input: `ops:${PASSWORD}` });
    }
    operator.edit((config) => (config["kubemend:ssh"].user = "ops"));
    await operator.run(["pulumi", "config", "set", "--secret", "--path", "kubemend:ssh.sudoPassword"], {
      input: PASSWORD,
    });

    // With its API server unable to start, the first run waits, and holds the lock meanwhile.
    // Masked first, containerd would take its shims along, and the pods would die at their next line of log.
    await m1.run(
      "systemctl stop containerd; systemctl mask --runtime containerd; pkill -KILL -x 'etcd|kube-apiserver'",
    );
    let told: Promise<{ code: number; output: string }> | undefined;
    const watch = (output: string, kill: () => void) =>
      void (/waiting for/.test(output) && (told ??= rival.try.up().finally(kill)));
    await operator.try.run(UP, { watch });
    expectFailure((await told)!, /another run holds the lock: \w+@\S+, since/);
    await waitFor("the lock to be free", () => m1.run("flock -n /var/lib/kubemend/lock true"), { seconds: 3 });
    await operator.pulumi("cancel", "--yes");
    await m1.run("systemctl unmask --runtime containerd; systemctl start containerd");

    const w2 = await lab.addHost("w2", "198.18.3.22");
    operator.declare(w2, { ...WORKER, labels: { note: "a.b-c" }, ssh: { user: "root" } });
    const older = globSync(TEMPORARY);
    const commandLines = () => ofEachProcess((pid) => [commandLineOf(pid)]);
    const repair = () => expectRepair(lab, operator, BUILT_IN_DATA, { nodes: ["m1", "w1", "w2"] });
    const { seen } = await whileWatching(() => [...commandLines(), ...temporaryFiles(older)], repair, 50);
    await operator.kubemend("backup");
    const kept = await run(
      bash(`find "$@" -name node_modules -prune -o -type f -exec cat {} +`, operator.folder, log.folder),
    );
    expect(kept).toContain("WorkerNode");
    expect(seen.join()).toContain("ControlPersist");
    expect(seen.join()).toContain(`kubemend-pinned ${w2.hostKey()}`);
    const secrets = [PASSWORD, btoa(PASSWORD).slice(0, 16), "PRIVATE KEY", ...(await keyFragments(m1))];
    expect(secrets.filter((secret) => kept.includes(secret) || seen.join().includes(secret))).toEqual([]);
    expect(await w2.run("find /etc/kubernetes -name '*.key'")).toBe("");

    // w1 claims the storage server's address and name as its own, and to be a master with etcd's data.
    await m1.run(`echo '${STORAGE} nfs' >>/etc/hosts`);
    await w1.run(`hostname nfs; mkdir -p /var/lib/etcd`);
    await run(["cp", "-a", `${m1.root}/var/lib/etcd/member`, `${w1.root}/var/lib/etcd`]);
    await w1.run("touch '/etc/kubernetes/manifests/$(touch pwned) ;x'");
    await w1.writeFile("/etc/default/kubelet", `KUBELET_EXTRA_ARGS=--node-ip=${STORAGE} --hostname-override=w1\n`);
    await expectUntouched(
      [m1],
      async () => expectSaid(await operator.up(), `only this worker itself says that it was at ${STORAGE}`),
      { except: "kubemend" },
    );
    expect(await w1.readFile("/etc/default/kubelet")).toContain(`--node-ip=${w1.address} `);
    expect(await w1.run("find / -xdev -name pwned")).toBe("");
  },
);
