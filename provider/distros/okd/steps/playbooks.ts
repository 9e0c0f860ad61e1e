import { once } from "node:events";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import pLimit from "p-limit";
import { type Script, sh } from "../../../clients/shell.ts";
import { sameItems } from "../../../collections.ts";
import { readInventory } from "../../../formats/inventory/ansible.ts";
import { STATE_FOLDER } from "../../../formats/ledger.ts";
import { mayAdd } from "../../../plan/quorum.ts";
import { RepairError } from "../../../problem.ts";
import { countVoters } from "../../../run/cluster.ts";
import type { Run } from "../../../run/context.ts";
import { ensure, waitFor } from "../../../run/wait.ts";
import { printBytes } from "../../../run/write.ts";
import { Control } from "../control.ts";
import { hostsIn, inventoryOfOne } from "../inventory.ts";
import { PlaybookOutput } from "../playbook-output.ts";
import { PLAYBOOKS, type TaskOf } from "../tasks.ts";

const BEGIN = "kubemend-playbook";
const oneAtATime = pLimit(1);

/** On a host, Ansible runs as the user who logged in, whose keys it needs. One from a killed run may still be at work. */
function launcher({ host }: Control): Script {
  if (!host) return sh`launch() { "$@"; }`;
  return sh`
    lock=${`${STATE_FOLDER}/playbook.lock`}
    flock -w 10 "$lock" true || { echo "a playbook from an earlier run is still at work"; exit 1; }
    launch() { flock -no "$lock" \${SUDO_USER:+sudo -H -u "$SUDO_USER"} "$@"; }`;
}

/** `setInventory` sets `$inventory`. Without one, Ansible would take /etc/ansible/hosts. */
async function runPlaybook(run: Run, playbook: string, setInventory: Script, more: readonly string[]): Promise<void> {
  const control = new Control(run.fleet);
  // Ansible refuses the C locale, and reads its ansible.cfg from the current folder.
  const child = control.start(sh`
    echo ${BEGIN}; exec 2>&1
    ${launcher(control)}
    ${setInventory}
    cd ${control.playbooks}; unset LC_ALL
    launch env PYTHONUNBUFFERED=1 ANSIBLE_NOCOLOR=1 ansible-playbook -i "$inventory" ${more} ${playbook}`);
  const ended = once(child, "close");
  const output = new PlaybookOutput();
  child.stderr.on("data", (chunk: Buffer) => output.add(chunk.toString().trim()));
  let begun = false;
  for await (const line of createInterface(child.stdout)) {
    if (begun && line.trim()) {
      output.add(line);
      run.say(`  | ${line.replace(/ \*+ *$/, "").slice(0, 500)}`);
    }
    begun ||= line === BEGIN;
  }
  await ended;
  if (child.exitCode !== 0) throw new RepairError(`The playbook ${output.describeFailure()}`);
}

export async function scaleUp(run: Run, _: string, { group, staged }: TaskOf<"scale-up">): Promise<void> {
  const control = new Control(run.fleet);
  const inventory = readInventory(await control.readInventory());
  for (const [name, hosts] of Object.entries(staged)) {
    const found = hostsIn(inventory, `new_${name}`);
    ensure(sameItems(found, hosts), `Someone changed the inventory: [new_${name}] now has ${found.join(", ")}.`);
  }
  if (group === "etcd") {
    await waitFor(run, { for: "every etcd member to serve", seconds: 60 }, async () => {
      const { voters, working, silent } = await countVoters(run);
      ensure(mayAdd(voters.length, working.length), silent);
    });
  }
  await runPlaybook(run, PLAYBOOKS[group], sh`inventory=${control.inventory}`, []);
  // The playbooks change the masters and the balancers too.
  await Promise.all(run.trusted.map((name) => run.fleet.read(name)));
}

/** The playbook wipes every host of its inventory, etcd's data included, without asking. */
export async function uninstall(run: Run, node: string, { host, address, groups }: TaskOf<"uninstall">): Promise<void> {
  const control = new Control(run.fleet);
  const { etcdData } = await run.fleet.read(node);
  ensure(!etcdData, `${node} still has etcd data in ${etcdData?.directory}, which the playbook would delete.`);
  await run.fleet.connection(node).run(sh`
    umask 077; mkdir -p ${`${run.folder}/uninstalled`}
    for folder in /etc/origin /etc/etcd; do [ ! -d $folder ] || cp -a $folder ${`${run.folder}/uninstalled`}; done`);
  const alone = inventoryOfOne(readInventory(await control.readInventory()), host, address, groups);
  // It lies beside the real one, whose group_vars may say how to log in.
  const writeInventory = sh`
    inventory=$(mktemp ${`${dirname(control.inventory)}/.kubemend-XXXXXX`}); trap 'rm -f "$inventory"' EXIT
    ${printBytes(alone)} >"$inventory"
    ${control.host ? sh`chown "\${SUDO_USER:-root}" "$inventory"` : sh``}`;
  await oneAtATime(() => runPlaybook(run, PLAYBOOKS.uninstall, writeInventory, ["--limit", host]));
  await run.fleet.read(node);
}
