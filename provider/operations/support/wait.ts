import { setTimeout as sleep } from "node:timers/promises";
import { dependents, fatalError, linksOf, ownError } from "../../analyze/chain.ts";
import { present } from "../../collections.ts";
import { rejectedFlag, withoutSecrets } from "../../formats/log-errors.ts";
import type { ChainLink } from "../../model/chain.ts";
import type { ComponentName } from "../../model/component.ts";
import { readTraces, tracesScript } from "../../observe/chain.ts";
import { messageOf, PermanentError, RepairError } from "../../problem.ts";
import { recentLog } from "../../scripts/services.ts";
import { isControlPlaneOrEtcd } from "../../spec/spec.ts";
import type { Run } from "../run.ts";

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
  readonly logOf?: readonly [node: string, component: ComponentName];
}

const LOOK_EVERY = 4000;
/** A pod that fails is started again at once, and once more after 10 s. */
const FAILED_FOR_GOOD = 20_000;

/** The first link on the way to a component that fails by itself. A log that cannot be read shows none. */
async function brokenLink(
  run: Run,
  [node, name]: NonNullable<Wait["logOf"]>,
): Promise<{ link: ChainLink; error: string } | undefined> {
  const host = run.pool.hosts[node];
  if (!host) return undefined;
  const links = linksOf(host).filter((link) => dependents(host, link).includes(name));
  const since = (link: ChainLink): number =>
    Math.max(0, (run.stoppedAt.get(`${node} ${link}`) ?? -Infinity) + host.clockOffset);
  const traces = await run.pool
    .connection(node)
    .run(tracesScript(host, links, since))
    .then(readTraces, () => undefined);
  // An image may yet be pulled.
  const errorOf = (link: ChainLink): string | undefined =>
    fatalError(traces?.[link]) ? ownError(traces, link) : undefined;
  return links.flatMap((link) => present([errorOf(link)]).map((error) => ({ link, error })))[0];
}

/** Returns a check that rejects once the component that is waited for has failed for good. */
function watchFor(run: Run, wait: Wait): () => Promise<void> {
  let lookedAt = Date.now();
  const firstSeen = new Map<string, number>();
  return async () => {
    const { logOf } = wait;
    if (!logOf || Date.now() - lookedAt < LOOK_EVERY) return;
    const broken = await brokenLink(run, logOf);
    lookedAt = Date.now();
    if (!broken) return firstSeen.clear();
    const place = `${broken.link} on ${logOf[0]}`;
    firstSeen.set(place, firstSeen.get(place) ?? lookedAt);
    if (rejectedFlag(broken.error) || lookedAt - (firstSeen.get(place) ?? 0) >= FAILED_FOR_GOOD)
      throw new PermanentError(
        `Stopped waiting for ${wait.for}: ${place} does not start. It ends with: ${broken.error}`,
      );
  };
}

async function logTail({ pool }: Run, [node, name]: NonNullable<Wait["logOf"]>): Promise<string> {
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
  const assertNotFailed = watchFor(run, wait);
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
        reason = messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/\.$/, "");
      }
      assertConnected(run, wait);
      await assertNotFailed();
      if (Date.now() - started > wait.seconds * 1000) {
        const log = wait.logOf ? await logTail(run, wait.logOf) : "";
        throw new RepairError(`Gave up after ${wait.seconds} s of waiting for ${wait.for}: ${reason}.${log}`);
      }
      await sleep(POLL);
    }
  } finally {
    clearTimeout(announcement);
    clearInterval(reminder);
  }
}
