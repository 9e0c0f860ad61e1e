import { analyze } from "../../analyze/analyze.ts";
import { makePlan, poolFor } from "../../engine.ts";
import type { Observed } from "../../model/observed.ts";
import { inspectWith } from "../../observe/inspect.ts";
import { healthOf } from "../../plan/result.ts";
import { RepairError, someOf } from "../../problem.ts";
import { type Declaration, localPath, parseDeclaration } from "../../spec/parse.ts";
import { type Access, beyond } from "../adopt/access.ts";
import { Contacts } from "../adopt/contacts.ts";
import { describeBlindSpot, findNodes, parseLogin } from "../adopt/find-nodes.ts";
import { writeNodes } from "../adopt/write-nodes.ts";
import { checkOutput } from "../output.ts";
import { print, showProgress } from "../print.ts";
import { summarise } from "../status/summary.ts";
import { repairCommands } from "./commands.ts";
import { describeCheck } from "./describe.ts";
import { loadObservation, type Observation, SAVED_START, saveObservation } from "./saved.ts";

export interface CheckOptions {
  readonly identity?: string;
  readonly acceptHostKeys?: boolean;
  readonly json?: boolean;
  readonly save?: string;
  readonly load?: string;
}

const EXIT_CODES = { healthy: 0, unhealthy: 1, unknown: 2 } as const;

/** The stack that `adopt` would write, in memory. */
function declarationOf(contacts: Contacts, found: Observed, shared: Access): Declaration {
  type Settings = Record<string, unknown>;
  const settings: Settings = { ssh: shared };
  const set = ([first = "", ...rest]: readonly string[], value: unknown): void => {
    const path = [first.replace(/^kubemend:/, ""), ...rest];
    const parent = path.slice(0, -1).reduce((map, key) => (map[key] ??= Object.create(null)) as Settings, settings);
    parent[path.at(-1) ?? ""] = value;
  };
  const setAccess = (path: readonly string[], access: Access): void =>
    Object.entries(access).forEach(([key, value]) => set([...path, key], value));
  writeNodes({ set, setAccess }, contacts.all, found, parseDeclaration({ ssh: shared }), shared);
  return parseDeclaration(settings);
}

async function observeFrom(
  logins: readonly string[],
  { identity, acceptHostKeys }: CheckOptions,
): Promise<Observation> {
  const given = logins.map(parseLogin);
  const shared = { ...given[0]?.access, ...beyond({ privateKeyPath: identity && localPath(process.cwd(), identity) }) };
  const meeting = { acceptHostKeys, progress: showProgress };
  const contacts = new Contacts(process.cwd(), meeting, shared, parseDeclaration({ ssh: shared }));
  try {
    const declaration = declarationOf(contacts, await findNodes(contacts, given, false), shared);
    const { spec, problems } = declaration;
    const pool = poolFor(declaration, process.cwd());
    await contacts.handOver(pool);
    showProgress(`Checking ${someOf(spec.nodes.map(({ name }) => name))}`);
    return { spec, problems, observed: await inspectWith(pool, (observed) => observed, { workloads: true }) };
  } finally {
    contacts.close();
    showProgress("");
  }
}

export async function check(logins: readonly string[], options: CheckOptions): Promise<number> {
  const { load, save, json } = options;
  if (Boolean(load) === logins.length > 0)
    throw new RepairError("check needs either hosts, such as root@10.0.2.1, or --load FILE.");
  if (save) checkOutput(save, SAVED_START, "no file of `check --save`");
  const observation = load ? loadObservation(load) : await observeFrom(logins, options);
  const { spec, observed, problems } = observation;
  const plan = makePlan(spec, observed, problems);
  const summary = summarise({ spec, observed, plan });
  const health = healthOf(plan);
  const commands =
    health === "unhealthy"
      ? repairCommands(plan, load ? spec.nodes.map(({ address }) => address) : logins, options)
      : [];
  if (json) print(JSON.stringify({ health, ...summary, commands }, undefined, 2));
  else console.log(describeCheck(summary, plan, describeBlindSpot(analyze(spec, observed).observed), commands));
  if (save) saveObservation(save, observation, plan);
  return EXIT_CODES[health];
}
