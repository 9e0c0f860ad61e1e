import { randomBytes } from "node:crypto";
import { RUNS_FOLDER } from "../formats/ledger.ts";
import { permissionsOf } from "../plan/approval.ts";
import { makePlan } from "../plan/plan.ts";
import { checkIdentities } from "../plan/situation/identity.ts";
import type { ResourceId, Stage, Step } from "../plan/step.ts";
import { describeProblem, describeRefusals, messageOf, RepairError } from "../problem.ts";
import { type Credentials, isCore, type Spec } from "../spec/spec.ts";
import { perform } from "../steps/index.ts";
import { Fleet } from "../survey/fleet.ts";
import { survey } from "../survey/survey.ts";
import { sweep } from "../survey/sweep/sweep.ts";
import type { Run } from "./context.ts";
import { Journal } from "./lock.ts";

export interface Order {
  readonly spec: Spec;
  readonly credentials: Credentials;
  readonly project: string;
  /** What the printed plan said it would change. */
  readonly permissions: readonly string[];
  readonly say: (text: string) => void;
}

function newRunId(): string {
  return `${new Date().toISOString().replace(/[-:]|\.\d+/g, "")}-${randomBytes(2).toString("hex")}`;
}

async function lockAndPlan(
  order: Order,
  fleet: Fleet,
  journal: Journal,
): Promise<{ run: Run; stages: readonly Stage[] }> {
  const { spec, say } = order;
  const id = newRunId();
  const folder = `${RUNS_FOLDER}/${id}`;
  const cores = spec.nodes.filter(isCore);
  await Promise.all(cores.map((node) => fleet.attempt(node, () => Promise.resolve())));
  await journal.lock(
    cores.filter(({ name }) => !(name in fleet.noAccess)).map(({ name }) => fleet.connection(name)),
    folder,
  );
  const startedAt = Date.now();
  // The preview has listed what the search finds, so it is repeated only to act on it.
  const facts = await sweep(fleet, await survey(fleet), { search: spec.rewrite.length > 0 || spec.restartPods });
  const plan = makePlan(spec, facts);
  const objections = [...plan.refusals, ...plan.holds];
  if (objections.length > 0) throw new RepairError(describeRefusals(objections));
  const unasked = permissionsOf(plan).filter((permission) => !order.permissions.includes(permission));
  if (unasked.length > 0) {
    const found = `The cluster has changed since the plan was printed; it would now also take: ${unasked.join("; ")}.`;
    throw new RepairError(describeProblem({ found, remedy: "Nothing was changed. Run `pulumi up` again." }));
  }
  journal.begin(
    id,
    plan.stages.map((stage) => stage.map(({ title }) => title)),
  );
  const trusted = Object.keys(checkIdentities(spec, facts).facts.hosts);
  return {
    stages: plan.stages,
    run: { id, folder, startedAt, spec, facts, fleet, trusted, say, stoppedAt: new Map() },
  };
}

/** Carries out one plan, stage by stage. Each resource advances it until its own last step is done. */
export class Runner {
  readonly run: Run;
  readonly #stages: readonly Stage[];
  readonly #journal: Journal;
  #next = 0;
  #current?: Promise<void>;
  #reported = false;

  private constructor(run: Run, stages: readonly Stage[], journal: Journal) {
    this.run = run;
    this.#stages = stages;
    this.#journal = journal;
  }

  /** Locks the cluster, then reads it and plans again, since it may have changed while nobody held it. */
  static async start(order: Order): Promise<Runner> {
    const fleet = new Fleet(order.spec, order.credentials, order.project);
    const journal = new Journal();
    try {
      const { run, stages } = await lockAndPlan(order, fleet, journal);
      return new Runner(run, stages, journal);
    } catch (error) {
      await journal.release();
      fleet.close();
      throw error;
    }
  }

  async advance(resource: ResourceId): Promise<void> {
    const isOwn = (stage: Stage): boolean =>
      stage.some(({ lines }) => lines.some((line) => line.resource === resource));
    const last = resource === "ClusterHealth" ? this.#stages.length - 1 : this.#stages.findLastIndex(isOwn);
    try {
      while (this.#next <= last) await (this.#current ??= this.#performStage());
    } catch (error) {
      const first = !this.#reported;
      this.#reported = true;
      throw first ? error : new RepairError("Not finished, because the run stopped.");
    }
    if (resource === "ClusterHealth") await this.#end({ finished: true });
  }

  async #performStage(): Promise<void> {
    const results = await Promise.allSettled((this.#stages[this.#next] ?? []).map((step) => this.#performStep(step)));
    const failures = results.flatMap((result) => (result.status === "rejected" ? messageOf(result.reason) : []));
    if (failures.length > 0) {
      // Pulumi calls no resource after a failure, so the lock is let go here.
      await this.#end({ failed: failures.map((failure) => failure.split("\n")[0]) });
      const changed = this.run.ledger && this.#stages.flat().some((step) => step.kind === "prove" && step.changed);
      const state = changed
        ? `The steps before it are done; what they replaced is in ${this.run.folder} on each host.`
        : "Nothing was changed.";
      throw new RepairError(
        `${failures.join("\n")}\n${state} Mend the cause and run \`pulumi up\` again: it carries on from here.`,
      );
    }
    this.#next++;
    this.#current = undefined;
  }

  async #performStep(step: Step): Promise<void> {
    const stage = this.#next + 1;
    const seconds = ((Date.now() - this.run.startedAt) / 1000).toFixed(1);
    this.run.say(`[${stage}/${this.#stages.length}, ${seconds} s] ${step.title}`);
    try {
      await perform(this.run, step);
    } catch (error) {
      throw new RepairError(`Step ${stage} failed (${step.title}). ${messageOf(error)}`);
    }
    this.#journal.write({ stage, done: step.title });
  }

  async #end(outcome: object): Promise<void> {
    this.#journal.write(outcome);
    await this.#journal.release();
    this.run.fleet.close();
  }
}
