import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import pLimit from "p-limit";
import { mayAdd } from "../../../analyze/quorum.ts";
import { sameItems } from "../../../collections.ts";
import { readInventory } from "../../../formats/inventory/ansible.ts";
import type { Inventory } from "../../../formats/inventory/ansible-types.ts";
import { STATE_FOLDER } from "../../../formats/ledger.ts";
import { type Script, sh } from "../../../formats/shell.ts";
import { printBytes } from "../../../operations/files/write.ts";
import { always, none, onNode, type Operation, unlessWorker } from "../../../operations/operation.ts";
import { toChangeOn, toRemove } from "../../../operations/permission.ts";
import type { Run } from "../../../operations/run.ts";
import { countVoters } from "../../../operations/support/cluster.ts";
import { ensure, waitFor } from "../../../operations/support/wait.ts";
import { listOf, RepairError } from "../../../problem.ts";
import { Control, PLAYBOOKS } from "../control.ts";
import { type Group, hostsIn, inheritedBy, inventoryOfOne, storageGroupsOf } from "../inventory.ts";
import { PlaybookOutput } from "../playbook-output.ts";

export interface ScaleUp {
  /** The first of `nodes`, under which the step is shown. */
  readonly node: string;
  readonly nodes: readonly string[];
  readonly group: Group;
  /** All that each staging group may hold. */
  readonly staged: Readonly<Partial<Record<Group, readonly string[]>>>;
}

export interface UninstallOkd {
  readonly node: string;
  /** What the inventory calls it. */
  readonly host: string;
  readonly address: string;
  readonly groups: readonly Group[];
}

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

/** `setInventory` sets `$inventory`, or Ansible would take /etc/ansible/hosts. It may set `$sockets`, for ssh's. */
async function runPlaybook(run: Run, playbook: string, setInventory: Script, more = sh``): Promise<void> {
  const control = new Control(run.pool);
  // Ansible refuses the C locale, and reads its ansible.cfg from the current folder.
  const child = control.start(sh`
    echo ${BEGIN}; exec 2>&1
    ${launcher(control)}
    sockets=
    ${setInventory}
    cd ${control.playbooks}; unset LC_ALL
    launch env PYTHONUNBUFFERED=1 ANSIBLE_NOCOLOR=1 \${sockets:+"ANSIBLE_SSH_CONTROL_PATH_DIR=$sockets"} ansible-playbook -i "$inventory" ${more} ${playbook}`);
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

export const scaleUp: Operation<ScaleUp> = {
  name: "scale-up",
  describe: ({ node, nodes, group }, cluster) =>
    onNode(cluster, node, group === "etcd" ? "etcd" : "kubelet", `run ${PLAYBOOKS[group]} for ${listOf(nodes)}`),
  permissions: ({ node, group, staged }) => [toChangeOn(node, `run ${PLAYBOOKS[group]}`, { scaleUp: group, staged })],
  needsBackup: unlessWorker,
  downtime: ({ node }) => [{ node, opaque: true }],
  files: none,
  async run(run, { group, staged }) {
    const control = new Control(run.pool);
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
    await runPlaybook(run, PLAYBOOKS[group], sh`inventory=${control.inventory}`);
    // The playbooks change the masters and the balancers too.
    await Promise.all(run.trusted.map((name) => run.pool.read(name)));
  },
};

/** These outrank whatever the inventory, `group_vars`, `host_vars` and ansible.cfg say of how to reach the host. */
function aimAt(whole: Inventory, { host, address }: UninstallOkd, isControl: boolean): string {
  const listed = inheritedBy(whole, host).ansible_connection ?? "";
  const connection = isControl ? "local" : listed.includes("paramiko") ? listed : "ssh";
  return JSON.stringify({ ansible_connection: connection, ansible_host: address, ansible_ssh_host: address });
}

/** A playbook that fails on every machine but the one that has the file. Ansible runs none after one that has failed. */
function proofPlaybook(mark: string): string {
  const task = { name: "Check that Ansible has reached the host that leaves, and no other", raw: `test -e ${mark}` };
  return JSON.stringify([{ hosts: "all", gather_facts: false, any_errors_fatal: true, tasks: [task] }]);
}

/** The playbook wipes every host of its inventory, etcd's data included, without asking. */
export const uninstallOkd: Operation<UninstallOkd> = {
  name: "uninstall-okd",
  describe: ({ node, host }, cluster) =>
    onNode(
      cluster,
      node,
      "host",
      `save its settings and keys, then run ${PLAYBOOKS.uninstall} with an inventory of ${host} alone`,
    ),
  permissions: ({ node, host, address, groups }) => [
    toRemove(`run ${PLAYBOOKS.uninstall} on ${node}`, { uninstall: node, host, address, groups }),
  ],
  needsBackup: always,
  downtime: ({ node }) => [{ node, opaque: true }],
  files: none,
  async run(run, task) {
    const { node, host, address, groups } = task;
    const control = new Control(run.pool);
    const whole = readInventory(await control.readInventory());
    const [storage] = storageGroupsOf(whole, host);
    ensure(!storage, `Someone changed the inventory: ${host} is in [${storage}] now.`);
    const { etcdData, dataFault } = await run.pool.read(node);
    ensure(!etcdData, `${node} still has etcd data in ${etcdData?.directory}, which the playbook would delete.`);
    ensure(!dataFault, `${node} may still have etcd data, which the playbook would delete: ${dataFault}`);
    // Only the machine whose host key we know gets this file.
    const mark = `/run/kubemend-${randomUUID()}`;
    await run.pool.connection(node).run(sh`
    saved=${`${run.folder}/uninstalled`}; umask 077; mkdir -p "$saved.partial"
    for folder in /etc/origin /etc/etcd; do [ ! -d $folder ] || cp -a $folder/ "$saved.partial"; done
    find "$saved.partial" -type f -exec sync {} +; mv "$saved.partial" "$saved"
    touch ${mark}`);
    // It lies beside the real one, whose group_vars may say how to log in.
    // A connection that an earlier playbook left open may lead to another machine, so none is shared.
    const writeInventory = sh`
    inventory=$(mktemp ${`${dirname(control.inventory)}/.kubemend-XXXXXX`}); sockets=$(mktemp -d)
    trap 'rm -rf "$inventory" "$inventory.yml" "$sockets"' EXIT
    ${printBytes(inventoryOfOne(whole, host, address, groups))} >"$inventory"
    ${printBytes(proofPlaybook(mark))} >"$inventory.yml"
    ${control.host ? sh`chown "\${SUDO_USER:-root}" "$inventory" "$inventory.yml" "$sockets"` : sh``}`;
    const more = sh`--limit ${host} -e ${aimAt(whole, task, control.host === node)} "$inventory.yml"`;
    await oneAtATime(() => runPlaybook(run, PLAYBOOKS.uninstall, writeInventory, more));
    await run.pool.read(node);
  },
};
