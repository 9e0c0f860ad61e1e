import { unique } from "../../collections.ts";
import { sh } from "../../formats/shell.ts";
import { readSockets, type Socket } from "../../formats/sockets.ts";
import { listOf } from "../../problem.ts";
import { always, none, type Operation, under } from "../operation.ts";
import type { Run } from "../run.ts";
import { ensure, waitFor } from "../support/wait.ts";

export interface AwaitQuiet {
  readonly addresses: readonly string[];
}

const OF_THE_CLUSTER = /^(etcd|kube|haproxy|nginx)/;

async function socketsOn(run: Run, name: string): Promise<Socket[]> {
  return readSockets(await run.pool.connection(name).run(sh`ss -tnp state established`));
}

function awaitNone(run: Run, what: string, isInTheWay: (socket: Socket) => boolean): Promise<unknown> {
  const onHost = (name: string): Promise<void> =>
    waitFor(run, { for: `the connections ${what} to end on ${name}`, seconds: 120 }, async () => {
      const left = (await socketsOn(run, name)).filter((one) => OF_THE_CLUSTER.test(one.program) && isInTheWay(one));
      ensure(left.length === 0, unique(left.map(({ program, ends }) => `${program} to ${ends[1]}`)).join(", "));
    });
  return Promise.all(run.trusted.map(onHost));
}

/** Deleting an address under its sockets leaves them hanging, and with them etcd's quorum. */
export const awaitQuiet: Operation<AwaitQuiet> = {
  name: "await-quiet",
  describe: ({ addresses }) =>
    under("ClusterHealth", `wait until no connection of the cluster uses ${listOf(addresses)}`),
  permissions: none,
  // It resets connections of the masters too.
  needsBackup: always,
  downtime: none,
  files: none,
  async run(run, { addresses }) {
    await awaitNone(run, "to old addresses", ({ peer }) => addresses.includes(peer));
    // What only starts at an old address connects again from the new one, and a reset tells it so at once.
    // A kernel that cannot reset sockets leaves them to end by themselves.
    await Promise.all(
      run.trusted.map(async (name) => {
        const doomed = (await socketsOn(run, name)).filter(
          ({ local, program }) => addresses.includes(local) && !program.startsWith("sshd"),
        );
        const resets = doomed.map(({ ends }) => sh`ss -Ktn src ${ends[0]} dst ${ends[1]} >/dev/null 2>&1 || true`);
        await run.pool.connection(name).run(sh`${resets}`);
      }),
    );
    const inside = Object.values(run.pool.hosts).flatMap(({ interfaces }) => interfaces.map(({ address }) => address));
    await awaitNone(run, "from old addresses", ({ local, peer }) => addresses.includes(local) && inside.includes(peer));
  },
};
