import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse, stringify } from "yaml";
import { nameOfData } from "../../lab/data.ts";
import type { Host } from "../../lab/host.ts";
import { BUILT_IN_DATA, writeData } from "../../support/checks.ts";
import { revision, savedByRuns } from "../../support/inspect.ts";
import { acceptDataLoss, expectRepair } from "../../support/outcomes.ts";
import { STACK } from "../../support/project.ts";
import { scenario } from "../../support/scenario.ts";

const MANIFEST = "/etc/kubernetes/manifests/etcd.yaml";

// Prints the exit code, and then whatever was left.
const INTERRUPT_BACKUP = `
  export TMPDIR=$(mktemp -d /tmp/backup.XXXX)
  kubemend backup --stack ${STACK} --output cut.backup &
  while [ ! -e cut.backup.partial ] && kill -0 $!; do sleep 0.01; done
  kill -TERM $!; wait $!; echo $?
  find . "$TMPDIR" -maxdepth 1 -name 'cut.backup*' -o -name 'kubemend-*'; rm -r "$TMPDIR"`;

/** As after a restore by hand: only the hostPath changes, here to a link, and the old folder stays. */
async function moveData(host: Host) {
  await host.run(`
    mkdir -p /data/log; cp -a /var/lib/etcd /data/real; ln -s real /data/etcd
    mv /data/real/member/wal /data/log/wal`);
  const pod = parse(await host.readFile(MANIFEST));
  pod.spec.volumes.find(({ name }) => name === "etcd-data").hostPath.path = "/data/etcd";
  pod.spec.volumes.push({ name: "log", hostPath: { path: "/data/log" } });
  pod.spec.containers[0].volumeMounts.push({ name: "log", mountPath: "/log" });
  pod.spec.containers[0].command.push("--wal-dir=/log/wal");
  await host.writeFile(MANIFEST, stringify(pod));
}

scenario(
  "a backup is restored to a member whose data is behind another hostPath and a link, with its log elsewhere",
  { kind: "lone", power: "off" },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    await moveData(m1);
    const unused = () => m1.run("sha256sum /var/lib/etcd/member/snap/db");
    const unusedBefore = await unused();
    await lab.powerOnAll();
    await lab.waitUntilWorking();
    await operator.adopt([m1]);

    const passphrase = operator.env.PULUMI_CONFIG_PASSPHRASE;
    writeFileSync(join(operator.folder, "passphrase"), `${passphrase}\n`);
    const fromFile = ["env", "-u", "PULUMI_CONFIG_PASSPHRASE", "PULUMI_CONFIG_PASSPHRASE_FILE=passphrase"];
    await operator.run([...fromFile, "kubemend", "backup", "--stack", STACK, "--output", "cluster.backup"]);
    expect.soft((await operator.run(["bash", "-c", INTERRUPT_BACKUP])).output).toBe("143\n");

    const unsaved = await writeData(lab);
    const before = await revision(lab);
    operator.edit((config) => (config["kubemend:restore"] = { file: "cluster.backup" }));
    await acceptDataLoss(operator, "discards everything");
    await expectRepair(lab, operator, BUILT_IN_DATA);
    expect(await lab.kubectl(["get", "configmaps", "-o=name"])).not.toContain(nameOfData(unsaved));
    expect(await revision(lab)).toBeGreaterThan(before + 1_000_000_000);
    expect(await savedByRuns([m1], "etcd-set-aside.*/member/wal/*.wal")).toHaveLength(1);
    expect(await unused()).toBe(unusedBefore);
  },
);
