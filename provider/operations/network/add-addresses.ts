import type { Connection } from "../../clients/ssh.ts";
import { forAll } from "../../collections.ts";
import { joinHostPort } from "../../formats/address.ts";
import type { Readdressing } from "../../formats/network/format.ts";
import { type Script, sh } from "../../formats/shell.ts";
import { hasAddress } from "../../model/host.ts";
import { listOf, RepairError } from "../../problem.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { DEFINE_DIAL } from "../../scripts/dial.ts";
import { never, none, type Operation, ownerOn } from "../operation.ts";
import { toChange } from "../permission.ts";
import type { Run } from "../run.ts";
import { attach, describeAttachment, undoAttach } from "./attachment.ts";
import { underTimer } from "./undo-timer.ts";

export interface AddAddresses {
  readonly changes: Readonly<Record<string, Readdressing>>;
  /** What the hosts must reach on each other's new address, if they do on the old one. */
  readonly ports: readonly number[];
}

/** A port that a firewall closes at the old address too is none that this host needs. */
async function verifyReach(run: Run, name: string, { changes, ports }: AddAddresses): Promise<void> {
  const checks = Object.entries(changes)
    .filter(([other]) => other !== name)
    .map(([other, { from, to }]) => {
      const onPort = (port: number): Script => sh`
        { reaches ${to.address} ${port} || ! reaches ${from.address} ${port} || reaches ${to.address} ${port} ||
          echo ${`${other} at ${joinHostPort(to.address, port)}`}; } &`;
      return sh`${ports.map(onPort)} wait`;
    });
  const [missed] = (await run.pool.connection(name).run(sh`${[DEFINE_DIAL, ...checks]}`)).match(/.+/g) ?? [];
  if (missed) throw new RepairError(`${name} cannot reach ${missed}. Check the prefix, the links and the firewalls.`);
}

/** One step for all hosts, so that a failure on any can be undone on all. */
export const addAddresses: Operation<AddAddresses> = {
  name: "add-addresses",
  describe: ({ changes }, cluster) => ({
    title: `add the new addresses of ${listOf(Object.keys(changes))}`,
    sections: Object.entries(changes).map(([node, { to }]) => ({
      owner: ownerOn(cluster, node, "host"),
      text: `add ${describeAttachment(to)}; undo that unless a fresh login and the other hosts reach it`,
      details: [],
    })),
  }),
  permissions: ({ changes }) =>
    Object.entries(changes).map(([node, add]) => toChange(`add an address on ${node}`, { node, add })),
  needsBackup: never,
  downtime: none,
  files: none,
  async run(run, step) {
    const { pool } = run;
    const added: { fresh: Connection; undo: Script }[] = [];
    const add = async ([name, change]: [string, Readdressing]): Promise<void> => {
      const undo = undoAttach(change, hasAddress(pool.host(name), change.to.address));
      const fresh = await underTimer(run, name, undo, () =>
        pool.connection(name).run(sh`${[CHANGE_LOCK, attach(change)]}`),
      );
      added.push({ fresh, undo });
    };
    const changes = Object.entries(step.changes);

    try {
      // One host goes ahead, so that a mistake which all share touches only that one.
      await forAll(changes.slice(0, 1), add);
      await forAll(changes.slice(1), add);
      await forAll(run.trusted, (name) => verifyReach(run, name, step));
    } catch (error) {
      for (const { fresh } of added) fresh.close();
      await Promise.all(added.map(({ fresh, undo }) => pool.connection(fresh.name).run(sh`set +e; ${undo} true`)));
      throw error;
    }
    // One at a time, so that the other hosts keep the cluster locked.
    for (const { fresh } of added) await pool.replace(fresh);
    await Promise.all(changes.map(([name]) => pool.read(name)));
  },
};
