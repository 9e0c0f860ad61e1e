import { randomBytes } from "node:crypto";
import { checkIdentities } from "../analyze/identity.ts";
import { stampOf } from "../formats/journal.ts";
import { RUNS_FOLDER } from "../formats/ledger.ts";
import { COMMAND_SECONDS } from "../limits.ts";
import type { Observed } from "../model/observed.ts";
import type { ResourceId } from "../model/resources.ts";
import type { Access, HostPool } from "../observe/host-pool.ts";
import { ownersOf, type Stage, type Step, stepsOf } from "../operations/operation.ts";
import type { Run } from "../operations/run.ts";
import { verify } from "../operations/verify.ts";
import { messageOf, RepairError } from "../problem.ts";
import { isControlPlaneOrEtcd, type NodeSpec } from "../spec/spec.ts";
import { Journal } from "./lock.ts";
import { awaitCommands, runningCommands, withLockedCommands } from "./running-commands.ts";

/** Reads the cluster, once it is locked, and says what to do. */
export type Planner = (
  pool: HostPool,
) => Promise<{ observed: Observed; stages: readonly Stage[]; undoes?: readonly string[]; faults?: readonly string[] }>;

export interface RunRequest extends Access {
  readonly plan: Planner;
  /** What carries on after a failure. */
  readonly command: string;
  readonly say: (text: string) => void;
}

/** The steps of one stage that have failed. Every resource that waits for the run gets the same. */
export class StageFailure extends RepairError {
  /** By the resource that owns the step. */
  readonly byOwner: ReadonlyMap<ResourceId, string>;

  constructor(failures: readonly { owner: ResourceId; message: string }[], advice: string) {
    const told = (some: typeof failures): string => [...some.map(({ message }) => message), advice].join("\n");
    super(told(failures));
    this.byOwner = new Map([...Map.groupBy(failures, ({ owner }) => owner)].map(([owner, own]) => [owner, told(own)]));
  }
}

interface Started {
  readonly run: Run;
  readonly stages: readonly Stage[];
  /** What the plan found wrong, as it is printed. */
  readonly faults: readonly string[];
}

function newRunId(): string {
  return `${stampOf(Date.now())}-${randomBytes(2).toString("hex")}`;
}

/** A cluster cannot be read, let alone changed, while a command of an earlier run is still changing it. */
async function awaitEarlierRuns(pool: HostPool, say: RunRequest["say"]): Promise<void> {
  const awaitOn = async (node: NodeSpec): Promise<void> => {
    let found: string[] = [];
    await pool.attempt(node, async (connection) => (found = await runningCommands(connection)));
    if (found.length > 0) await awaitCommands(pool.connection(node.name), found, { say, seconds: COMMAND_SECONDS });
  };
  await Promise.all(pool.spec.nodes.filter(({ address }) => address).map(awaitOn));
}

async function lockAndPlan(order: RunRequest, pool: HostPool, journal: Journal): Promise<Started> {
  const { spec, say } = order;
  const id = newRunId();
  const folder = `${RUNS_FOLDER}/${id}`;
  const cores = spec.nodes.filter(isControlPlaneOrEtcd);
  await Promise.all(cores.map((node) => pool.attempt(node, () => Promise.resolve())));
  await journal.lock(
    cores.filter(({ name }) => !(name in pool.noAccess)).map(({ name }) => pool.connection(name)),
    folder,
  );
  pool.beforeReplacing = (next) => journal.relock(next, folder);
  await awaitEarlierRuns(pool, say);
  const startedAt = Date.now();
  const { observed, stages, undoes, faults = [] } = await order.plan(pool);
  journal.begin({ run: id, undoes, stages: stages.map((stage) => stage.map(({ title }) => title)) });
  const trusted = Object.keys(checkIdentities(spec, observed).observed.hosts);
  return {
    stages,
    faults,
    run: { id, folder, startedAt, spec, observed, pool, trusted, say, warnings: [], stoppedAt: new Map() },
  };
}

/** Carries out one plan, stage by stage. Each resource advances it until its own last step is done. */
export class Runner {
  readonly run: Run;
  readonly stages: readonly Stage[];
  readonly faults: readonly string[];
  readonly #journal: Journal;
  readonly #command: string;
  #next = 0;
  #current?: Promise<void>;
  #ending?: Promise<void>;

  private constructor({ run, stages, faults }: Started, journal: Journal, command: string) {
    this.#command = command;
    this.run = run;
    this.stages = stages;
    this.faults = faults;
    this.#journal = journal;
  }

  /** Locks the cluster, then reads it and plans again, since it may have changed while nobody held it. */
  static async start(pool: HostPool, order: RunRequest): Promise<Runner> {
    const journal = new Journal();
    try {
      return new Runner(await lockAndPlan(order, pool, journal), journal, order.command);
    } catch (error) {
      await journal.release();
      pool.close();
      throw error;
    }
  }

  async #advanceTo(last: number): Promise<void> {
    while (this.#next <= last) await (this.#current ??= this.#performStage());
  }

  /** Until the resource's own last step is done. */
  advance(resource: ResourceId): Promise<void> {
    return this.#advanceTo(this.stages.findLastIndex((stage) => stage.flatMap(ownersOf).includes(resource)));
  }

  /** Until only the proof is left. */
  advanceToProof(): Promise<void> {
    return this.#advanceTo(this.stages.length - 2);
  }

  /** Runs what is left, calls `last` while the hosts are still connected, and lets go of the lock. */
  async finish<T>(last?: () => Promise<T>): Promise<T | undefined> {
    await this.#advanceTo(this.stages.length - 1);
    try {
      return await last?.();
    } finally {
      await (this.#ending ??= this.#end({ finished: true }));
    }
  }

  async #performStage(): Promise<void> {
    const attempts = (this.stages[this.#next] ?? []).map((step) =>
      this.#performStep(step).then(
        () => [],
        (error: unknown) => [{ owner: ownersOf(step)[0] ?? "ClusterHealth", message: messageOf(error) }],
      ),
    );
    const failures = (await Promise.all(attempts)).flat();
    if (failures.length > 0) {
      // Pulumi calls no resource after a failure, so the lock is let go here.
      await this.#end({ failed: failures.map(({ message }) => message.split("\n")[0]) });
      const changed = this.run.ledger && stepsOf(this.stages.flat(), verify).every(({ changed }) => changed);
      const state = changed
        ? `The steps before it are done; what they replaced is in ${this.run.folder} on each host.`
        : "Nothing was changed.";
      throw new StageFailure(
        failures,
        `${state} Mend the cause and run \`${this.#command}\` again: it carries on from here.`,
      );
    }
    this.#next++;
    this.#current = undefined;
  }

  async #performStep(step: Step): Promise<void> {
    const stage = this.#next + 1;
    const seconds = ((Date.now() - this.run.startedAt) / 1000).toFixed(1);
    this.run.say(`[${stage}/${this.stages.length}, ${seconds} s] ${step.title}`);
    try {
      this.#journal.assertHeld();
      await withLockedCommands(`run ${this.run.id}, step ${stage} (${step.title})`, () =>
        step.operation.run(this.run, step),
      );
    } catch (error) {
      throw new RepairError(`Step ${stage} failed (${step.title}). ${messageOf(error)}`);
    }
    this.#journal.write({ stage, done: step.title });
  }

  async #end(outcome: object): Promise<void> {
    this.#journal.write(outcome);
    await this.#journal.release();
    this.run.pool.close();
  }
}
