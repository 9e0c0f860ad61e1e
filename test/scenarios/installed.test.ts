import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import type { Lab } from "../lab/lab.ts";
import { BUILT_IN_DATA, expectWorking } from "../support/checks.ts";
import { commit, install, pack } from "../support/installation.ts";
import type { Log } from "../support/log.ts";
import { Operator } from "../support/operator.ts";
import { expectSaid } from "../support/outcomes.ts";
import { environmentOf } from "../support/project.ts";
import { scenario } from "../support/scenario.ts";

const scratch = mkdtempSync(join(tmpdir(), "kubemend-installed-"));
const [FROM_TARBALL, FROM_GIT] = ["from-tarball", "from-git"].map((name) => join(scratch, name));

beforeAll(async () => {
  mkdirSync(FROM_GIT);
  // As `npm init` leaves it.
  writeFileSync(join(FROM_GIT, "package.json"), JSON.stringify({ name: "ours", type: "commonjs" }));
  await Promise.all([
    pack(join(scratch, "packed")).then((tarball) => install(tarball, FROM_TARBALL)),
    commit(join(scratch, "repository")).then((url) => install(url, FROM_GIT)),
  ]);
}, 600_000);
afterAll(() => rmSync(scratch, { recursive: true }), 60_000);

/** Someone whose `kubemend` is the installed one. */
async function startProject(lab: Lab, log: Log, folder: string) {
  const operator = new Operator(lab, log, { folder });
  operator.env.PATH = `${folder}/node_modules/.bin:${operator.env.PATH}`;
  expectSaid(await operator.run(["sh", "-c", "command -v kubemend"]), folder);
  expectSaid(await operator.kubemend("init"), "Wrote Pulumi.yaml", "Wrote stacks/index.ts", "kubemend adopt");
  for (const name of ["home", "state"]) mkdirSync(join(folder, name));
  await operator.adopt(lab.hosts);
  const [, schema] = /^# yaml-language-server: \$schema=(.+)/m.exec(readFileSync(operator.stackFile, "utf8"))!;
  expect(existsSync(join(dirname(operator.stackFile), schema)), schema).toBe(true);
  return operator;
}

async function expectBrokenStatus(operator: Operator) {
  const table = await operator.try.kubemend("status");
  expect(table.code).toBe(1);
  expectSaid(table, /^m1 +198\.18\.3\.7 +\S+ +ok +down +down +unknown +\d+ d +\d+ d$/m, "The Kubernetes API is down");
  expect(table.output).not.toContain("\u001b");

  const { healthy, leader, members, findings } = JSON.parse((await operator.try.kubemend("status", "--json")).output);
  expect({ healthy, leader, members }).toMatchObject({
    healthy: false,
    leader: null,
    members: [{ node: "m1", state: "down", peerUrls: ["https://198.18.3.1:2380"] }],
  });
  expect(findings).toContain("Moved: m1 198.18.3.1 => 198.18.3.7.");
}

/** Returns, by line number, the new addresses that the report promises for a file of m1. */
async function expectReport(lab: Lab, operator: Operator, path: string) {
  await operator.kubemend("report", "--output", "ticket.md");
  const output = (await operator.run(["cat", "ticket.md"])).output;
  expectSaid(
    { output },
    "# kubemend plan for lab",
    /```mermaid[^]*m1<br\/>198\.18\.3\.1<[^]*m1<br\/>198\.18\.3\.7</,
    /The API is down now, and until step \d+ is done/,
    /admin\.conf\*\*\n\n- line \d+: 198\.18\.3\.1 => 198\.18\.3\.7$/m,
    /apiserver\.crt\*\* Its certificate is signed again[^*]*\n-198\.18\.3\.1\n[^*]*\+198\.18\.3\.7\n/,
  );
  const embedded = (await lab.host("m1").readFile("/etc/kubernetes/admin.conf")).match(/(?<=-data: ).{40}/g)!;
  for (const secret of [...embedded, "-----BEGIN"]) expect(output).not.toContain(secret);
  const section = output.split(`**${path}**`)[1].split("\n**")[0];
  return [...section.matchAll(/^- line (\d+): \S+ => ([\d.]+)/gm)].map(
    ([, line, address]) => [Number(line), address] as const,
  );
}

scenario(
  "installed from a tarball and from git, kubemend makes projects that repair a cluster",
  { kind: "lone", power: "off", main: true },
  async ({ lab, log }) => {
    const manifest = "/etc/kubernetes/manifests/etcd.yaml";
    await lab.powerOnAll({ m1: "198.18.3.7" });
    const first = await startProject(lab, log, FROM_TARBALL);
    await expectBrokenStatus(first);
    const promised = await expectReport(lab, first, manifest);
    await first.up();
    const lines = (await lab.host("m1").readFile(manifest)).split("\n");
    expect(promised).not.toEqual([]);
    for (const [line, address] of promised) expect(lines[line - 1]).toContain(address);

    await lab.host("w1").reboot("198.18.3.27");
    const second = await startProject(lab, log, FROM_GIT);
    expectSaid(await second.up(), "198.18.3.21 => 198.18.3.27");
    await expectWorking(lab, BUILT_IN_DATA);
    await second.expectSettled();
    expect(JSON.parse((await second.kubemend("status", "--json")).output)).toMatchObject({
      healthy: true,
      leader: "m1",
    });

    // With every address edited ahead of its move, only Pulumi's state knows where the hosts are.
    second.declare("m1", { address: "198.18.3.8" });
    second.declare("w1", { address: "198.18.3.28" });
    expectSaid(await second.try.kubemend("report"), /^\| m1 \| 198\.18\.3\.7;.* \| 198\.18\.3\.8;/m);
  },
);

scenario(
  "from an empty folder, check needs no Pulumi, and the commands that it prints repair the cluster",
  { kind: "lone", power: "off", main: true },
  async ({ lab }) => {
    await lab.powerOnAll({ m1: "198.18.3.7" });
    const [folder, home, bin] = ["empty", "home", "bin"].map((name) => join(scratch, name));
    for (const one of [folder, home, bin]) mkdirSync(one);
    symlinkSync(process.execPath, join(bin, "node"));
    const withoutPulumi = { HOME: home, PATH: `${FROM_TARBALL}/node_modules/.bin:${bin}:/usr/bin:/bin` };
    const run = (script: string, env: NodeJS.ProcessEnv) =>
      lab.inside(["sh", "-c", `${script} 2>&1`], { cwd: folder, env });
    expect((await run("command -v pulumi", withoutPulumi)).code).not.toBe(0);
    expect((await run("kubemend --version", withoutPulumi)).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);

    const checking = `kubemend check ${lab.hosts.map(({ address }) => `root@${address}`).join(" ")} --identity ${lab.identity} --accept-host-keys`;
    const onTerminal = await run(`script --quiet --return --command '${checking}' /dev/null`, withoutPulumi);
    expect(onTerminal.code, onTerminal.stdout).toBe(1);
    expectSaid({ output: onTerminal.stdout }, "Checking m1 and w1 …", "Moved: m1 198.18.3.1 => 198.18.3.7.");
    expect([...readdirSync(folder), ...readdirSync(home)]).toEqual([]);

    const { PULUMI_CONFIG_PASSPHRASE, PULUMI_SKIP_UPDATE_CHECK, PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION } =
      environmentOf(folder);
    const quiet = { PULUMI_CONFIG_PASSPHRASE, PULUMI_SKIP_UPDATE_CHECK, PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION };
    const withPulumi = { ...withoutPulumi, ...quiet, PATH: `${withoutPulumi.PATH}:${process.env.PATH}` };
    const [adopt, up, ...more] = onTerminal.stdout.match(/(?<=^ {2}(npx )?)(kubemend|pulumi) [^\r\n]*/gm)!;
    expect([up, more]).toEqual(["pulumi up", []]);
    // Pulumi takes `~` from the account, where the person who runs the tests may have a stack of this name.
    const accounts = join(scratch, "passwd");
    writeFileSync(accounts, `root:x:0:0::${home}:/bin/sh\n`);
    for (const command of [adopt, `${up} --yes`]) {
      const script = `mount --bind ${accounts} /etc/passwd && ${command} 2>&1`;
      const { code, stdout } = await lab.inside(["unshare", "--mount", "sh", "-c", script], {
        cwd: folder,
        env: withPulumi,
      });
      expect(code, stdout).toBe(0);
    }
    expect(readdirSync(join(home, ".pulumi/stacks/kubemend"))).toEqual(["prod.json", "prod.json.bak"]);
    await expectWorking(lab, BUILT_IN_DATA);
    const healthy = await run(checking, withoutPulumi);
    expect(healthy.code, healthy.stdout).toBe(0);
    expect(healthy.stdout).not.toContain("…");

    await lab.powerOffAll();
    expect((await run(checking, withoutPulumi)).code).toBe(2);
  },
);
