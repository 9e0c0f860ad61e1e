import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Script } from "../../formats/shell.ts";
import type { HostPool } from "../../observe/host-pool.ts";
import { observeInventory } from "../../observe/inventory.ts";
import { RepairError } from "../../problem.ts";
import { localPath } from "../../spec/parse.ts";

const PACKAGED_PLAYBOOKS = "/usr/share/ansible/openshift-ansible";

/** The machine that has the inventory and the playbooks: one of the listed hosts, or this one. */
export class Control {
  readonly host?: string;
  readonly inventory: string;
  readonly playbooks: string;
  readonly #pool: HostPool;

  constructor(pool: HostPool) {
    const { inventory, playbooks = PACKAGED_PLAYBOOKS } = pool.spec;
    if (!inventory) throw new RepairError("kubemend:inventory is not set");
    const placed = (path: string): string => (inventory.host ? path : localPath(pool.project, path));
    this.host = inventory.host;
    this.inventory = placed(inventory.file);
    this.playbooks = placed(playbooks);
    this.#pool = pool;
  }

  /** The script comes on standard input, since it may hold an inventory's passwords. */
  start(script: Script): ChildProcessWithoutNullStreams {
    const child = this.host ? this.#pool.connection(this.host).start(script) : spawn("sh", ["-e"]);
    child.stdin.end(this.host ? "" : `{\n${script.source}\n} </dev/null\n`);
    return child;
  }

  /** As it is now. */
  async readInventory(): Promise<string> {
    if (this.host) await this.#pool.read(this.host);
    const { content, fault } = observeInventory(this.#pool) ?? {};
    if (content === undefined) throw new RepairError(`${this.inventory} cannot be read: ${fault}`);
    return content;
  }
}

export const PLAYBOOKS = {
  nodes: "playbooks/openshift-node/scaleup.yml",
  masters: "playbooks/openshift-master/scaleup.yml",
  etcd: "playbooks/openshift-etcd/scaleup.yml",
  uninstall: "playbooks/adhoc/uninstall.yml",
} as const;
