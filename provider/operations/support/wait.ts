import { setTimeout as sleep } from "node:timers/promises";
import { withoutSecrets } from "../../formats/log-errors.ts";
import { reasonOf } from "../../observe/retry.ts";
import { PermanentError, RepairError } from "../../problem.ts";
import { recentLog } from "../../scripts/services.ts";
import { isControlPlaneOrEtcd } from "../../spec/spec.ts";
import type { Run } from "../run.ts";
import { type Watched, Watch } from "./watch.ts";

const POLL = 250;
const ANNOUNCE_AFTER = 1000;
const REPEAT_EVERY = 20_000;

/** A condition that does not hold yet. */
export class NotReadyError extends RepairError {}

export interface Wait {
  /** Completes "waiting for …". */
  readonly for: string;
  readonly seconds: number;
  /** Whose log explains a timeout, and whose failure ends the wait. */
  readonly logOf?: Watched;
}

async function logTail({ pool }: Run, [node, name]: Watched): Promise<string> {
  const service = pool.hosts[node]?.components[name] ?? { name };
  const log = await pool
    .connection(node)
    .run(recentLog(service))
    .catch(() => "");
  const lines = log
    .trim()
    .split("\n")
    .map((line) => `  ${withoutSecrets(line).slice(0, 400)}`);
  return log.trim() && `\nThe last lines of ${name}'s log on ${node}:\n${lines.join("\n")}`;
}

export function ensure(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new NotReadyError(otherwise);
}

/** No connection is opened again, and the run cannot finish without a master or the host that it waits for. */
function assertConnected({ spec, trusted, pool }: Run, wait: Wait): void {
  const needed = spec.nodes.filter(
    (node) => (isControlPlaneOrEtcd(node) && !node.absent) || node.name === wait.logOf?.[0],
  );
  const lost = needed.filter(({ name }) => trusted.includes(name) && pool.connection(name).isLost);
  if (lost.length > 0)
    throw new PermanentError(`${lost.map(({ name }) => name).join(", ")}: the SSH connection was lost.`);
}

/** Repeats `attempt` until it no longer throws. What it last threw is the reason given for a timeout. */
export async function waitFor<T>(run: Run, wait: Wait, attempt: () => Promise<T>): Promise<T> {
  const started = Date.now();
  const watch = wait.logOf && new Watch(run, wait.for, wait.logOf);
  let reason = "";
  let reminder: NodeJS.Timeout | undefined;
  const announcement = setTimeout(() => {
    run.say(`  waiting for ${wait.for}`);
    reminder = setInterval(() => run.say(`  still waiting for ${wait.for}: ${reason}`), REPEAT_EVERY);
  }, ANNOUNCE_AFTER);
  try {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (error instanceof PermanentError) throw error;
        const first: unknown = error instanceof AggregateError ? error.errors[0] : error;
        reason = first instanceof RepairError ? first.message.replace(/\.$/, "") : reasonOf(first);
      }
      assertConnected(run, wait);
      await watch?.look();
      if (Date.now() - started > wait.seconds * 1000) {
        const log = wait.logOf ? await logTail(run, wait.logOf) : "";
        const found = `Gave up after ${wait.seconds} s of waiting for ${wait.for}: ${reason}.`;
        throw new RepairError([found, ...(watch?.closedPorts ?? [])].join("\n") + log);
      }
      await sleep(POLL);
    }
  } finally {
    clearTimeout(announcement);
    clearInterval(reminder);
  }
}
