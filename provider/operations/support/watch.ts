import { dependents, fatalError, linksOf, ownError } from "../../analyze/chain.ts";
import { closedPorts } from "../../analyze/closed-ports.ts";
import { blamesData } from "../../analyze/etcd/damage.ts";
import { present } from "../../collections.ts";
import { rejectedFlag } from "../../formats/log-errors.ts";
import type { ChainLink } from "../../model/chain.ts";
import type { ComponentName } from "../../model/component.ts";
import { readTraces, tracesScript } from "../../observe/chain.ts";
import { observeDials } from "../../observe/dials.ts";
import { describeProblem, PermanentError } from "../../problem.ts";
import type { Run } from "../run.ts";

export type Watched = readonly [node: string, component: ComponentName];

const LOOK_EVERY = 4000;
const DIAL_EVERY = 25_000;
/** A pod that fails is started again at once, and once more after 10 s. */
const FAILED_FOR_GOOD = 20_000;

/** The first link on the way to a component that fails by itself. A log that cannot be read shows none. */
async function brokenLink(run: Run, [node, name]: Watched): Promise<{ link: ChainLink; error: string } | undefined> {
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

/** Looks for the reason while a component is waited for. */
export class Watch {
  /** Each as a message. A member may restart while the others are dialled, so these are gathered over the whole wait. */
  readonly closedPorts = new Set<string>();
  readonly #run: Run;
  readonly #goal: string;
  readonly #watched: Watched;
  readonly #firstSeen = new Map<string, number>();
  #lookedAt = Date.now();
  #dialledAt = Date.now();

  constructor(run: Run, goal: string, watched: Watched) {
    this.#run = run;
    this.#goal = goal;
    this.#watched = watched;
  }

  /** Rejects once the component has failed for good. */
  async look(): Promise<void> {
    if (Date.now() - this.#lookedAt >= LOOK_EVERY) await this.#readLogs();
    if (Date.now() - this.#dialledAt >= DIAL_EVERY) await this.#dial();
  }

  async #readLogs(): Promise<void> {
    const broken = await brokenLink(this.#run, this.#watched);
    const now = (this.#lookedAt = Date.now());
    if (!broken) return this.#firstSeen.clear();
    const place = `${broken.link} on ${this.#watched[0]}`;
    const since = this.#firstSeen.get(place) ?? now;
    this.#firstSeen.set(place, since);
    if (!rejectedFlag(broken.error) && now - since < FAILED_FOR_GOOD) return;
    const found = `Stopped waiting for ${this.#goal}: ${place} does not start. It ends with: ${broken.error}`;
    // A tired operator would otherwise start on etcd's files by hand.
    const isDamage = broken.link === "etcd" && blamesData(broken.error);
    const advice = `The data on ${this.#watched[0]} is damaged. Leave it as it is: the next run shows its repair.`;
    throw new PermanentError(isDamage ? `${found}\n${advice}` : found);
  }

  /** A closed port shows only once something listens behind it, so the plan may not know of it. The wait goes on, since it may be opened. */
  async #dial(): Promise<void> {
    const [node, link] = this.#watched;
    const closed = closedPorts(await observeDials(this.#run.pool, { node, link })).map(describeProblem);
    this.#dialledAt = Date.now();
    for (const message of closed.filter((one) => !this.closedPorts.has(one))) {
      this.closedPorts.add(message);
      this.#run.say(`  ${message}`);
    }
  }
}
