// Ansible on the operator's own machine, with a script as a stand-in for ansible-playbook.
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { DISTROS } from "../../../../provider/distros/index.ts";
import { editAnsibleInventory } from "../../../../provider/installers/playbooks/operations/edit-inventory.ts";
import { scaleUp, uninstallOkd } from "../../../../provider/installers/playbooks/operations/playbooks.ts";
import { HostPool } from "../../../../provider/observe/host-pool.ts";
import { parseDeclaration } from "../../../../provider/spec/parse.ts";
import { scratchFolder } from "../../../unit/support/scratch.ts";

const scratch = scratchFolder();
afterEach(() => vi.unstubAllEnvs());

function project(script) {
  const folder = mkdtempSync(join(scratch, "it's $ours"));
  mkdirSync(join(folder, "checkout"));
  writeFileSync(join(folder, "hosts"), "[OSEv3:children]\r\nnodes\r\n[nodes]\r\nw1");
  writeFileSync(join(folder, "ansible-playbook"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  const { spec, credentials } = parseDeclaration({ inventory: "hosts", playbooks: "checkout" });
  const said = [];
  const run = {
    spec,
    pool: new HostPool({ spec, credentials, project: folder }, DISTROS),
    trusted: [],
    say: (line) => said.push(line),
  };
  return { folder, said, run, perform: ({ operation, ...args }) => operation.run(run, { node: "w2", ...args }) };
}

const STAGE = { operation: editAnsibleInventory, edits: [{ op: "add", group: "new_nodes", host: "w2" }] };
const SCALE_UP = { operation: scaleUp, group: "nodes", staged: { nodes: ["w2"] } };

test("the playbook runs in its folder, on the edited inventory", async () => {
  const { folder, said, perform } = project(`pwd; echo "$@"`);
  await perform(STAGE);
  await perform(SCALE_UP);
  expect(readFileSync(join(folder, "hosts"), "utf8")).toMatch("w1\r\n\r\n[new_nodes]\r\nw2");
  expect(said).toEqual([`  | ${folder}/checkout`, `  | -i ${folder}/hosts playbooks/openshift-node/scaleup.yml`]);
});

test("it does not run if someone has staged another host since the plan", async () => {
  const { said, perform } = project("echo ran");
  await perform({ ...STAGE, edits: [...STAGE.edits, { op: "add", group: "new_nodes", host: "w9" }] });
  await expect(perform(SCALE_UP)).rejects.toThrow("[new_nodes] now has w2, w9");
  expect(said).toEqual([]);
});

test("its failure is the step's", async () => {
  const { perform } = project("echo 'ERROR! no such role' >&2; exit 1");
  await perform(STAGE);
  await expect(perform(SCALE_UP)).rejects.toThrow(/ended early:[^]*no such role/);
});

test("the uninstall is aimed past the inventory, and follows a playbook that looks for a file left on the host", async () => {
  const { folder, said, run, perform } = project(`echo "$6"; cat "$7"; echo; echo "$8"`);
  writeFileSync(join(folder, "hosts"), "[nodes]\nlocalhost ansible_connection=local\n");
  let onHost = "";
  Object.assign(run, { folder: "/run" });
  Object.assign(run.pool, { read: async () => ({}), connection: () => ({ run: ({ source }) => (onHost += source) }) });
  await perform({ operation: uninstallOkd, host: "localhost", address: "10.0.1.22", groups: ["nodes"] });
  const [variables, proof, playbook] = said.map((line) => line.slice("  | ".length));
  expect(JSON.parse(variables)).toMatchObject({ ansible_connection: "ssh", ansible_host: "10.0.1.22" });
  expect(onHost).toMatch(`touch '${/^test -e (.+)/.exec(JSON.parse(proof)[0].tasks[0].raw)[1]}'`);
  expect(playbook).toBe("playbooks/adhoc/uninstall.yml");
});
