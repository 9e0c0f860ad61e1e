import { readConfiguration } from "../clients/pulumi.ts";
import { inspect, makePlan } from "../engine.ts";
import type { Observed } from "../model/observed.ts";
import type { NodeResource } from "../model/resources.ts";
import { reasonOf } from "../observe/retry.ts";
import { describeFindings, listed } from "../plan/print.ts";
import { healthOf } from "../plan/result.ts";
import { RepairError } from "../problem.ts";
import { type Declaration, parseDeclaration } from "../spec/parse.ts";
import { findProject } from "../spec/project.ts";
import { type Credentials, type Spec, withoutRestores } from "../spec/spec.ts";
import { controlPlaneOf, defined, type Facts, factsOf } from "./facts.ts";
import { inCluster, type Properties, PROPERTIES, type RepairPlanOutputs } from "./inputs.ts";
import { awaitPlan, drifted, keyOf } from "./workarounds/calls.ts";
import { log } from "./workarounds/engine-log.ts";

interface Refreshed {
  readonly spec: Spec;
  readonly observed: Observed;
  readonly health: string;
}

/** These change only when something has happened that the owner should know of. */
const WATCHED = ["memberId", "clusterId", "peerUrl", "advertiseAddress", "version", "certificatesExpire"];

const readings = new Map<string, Promise<Refreshed | undefined>>();

/** The state has the logins of the last update. The stack file has today's, unless its passphrase has to be typed. */
async function declarationOf(
  { stack, spec, credentials }: RepairPlanOutputs,
  project: string,
): Promise<Pick<Declaration, "spec" | "credentials">> {
  const today = stack ? await readConfiguration(project, stack).then(parseDeclaration, () => undefined) : undefined;
  if (today?.problems.length === 0) return today;
  if (!spec || !credentials) throw new RepairError("the state has no logins for it yet. One `pulumi up` stores them");
  return { spec: JSON.parse(spec) as Spec, credentials: JSON.parse(credentials) as Credentials };
}

async function readCluster(cluster: string): Promise<Refreshed | undefined> {
  try {
    const stored = await awaitPlan<RepairPlanOutputs>("state", cluster);
    if (!stored)
      throw new RepairError("its RepairPlan has the logins, and is not among the resources that are refreshed");
    const project = stored.project ?? findProject();
    const declaration = await declarationOf(stored, project);
    const spec = withoutRestores(declaration.spec);
    const observed = await inspect({ ...declaration, spec }, project, (found) => found, { workloads: true });
    const plan = makePlan(spec, observed);
    const health = healthOf(plan);
    const unread = plan.isUnread
      ? listed("The cluster could not be read, so its status is unknown:", plan.refusals)
      : "";
    const lines = [unread, describeFindings(plan), "The stack's outputs are still those of the last `up`."];
    if (health !== "healthy") await log("warn", inCluster(cluster, lines.filter(Boolean).join("\n")));
    return { spec, observed, health };
  } catch (error) {
    await log(
      "warn",
      inCluster(cluster, `The cluster could not be read, so its status is unknown: ${reasonOf(error)}.`),
    );
    return undefined;
  }
}

/** Never rejects, and never drops a resource: `up --refresh` has to get on to the repair. */
export async function refresh(kind: NodeResource | "ClusterHealth", stored: Properties): Promise<Properties> {
  const { cluster, node = "" } = stored;
  const reading = readings.get(cluster) ?? readCluster(cluster);
  readings.set(cluster, reading);
  const { spec, observed, health = "unknown" } = (await reading) ?? {};
  const isRead = spec && observed && node in observed.hosts;
  const unknown = PROPERTIES[kind].outputs.includes("status") && stored.state !== "absent" ? { status: "unknown" } : {};
  const found: Facts =
    kind === "ClusterHealth"
      ? { health, controlPlane: spec && observed ? controlPlaneOf(spec, observed) : {} }
      : isRead
        ? factsOf(kind, spec, observed, node)
        : unknown;
  // What could not be read stays on record, but not what a host that answers has lost.
  const lost = found.status === "absent" ? WATCHED.filter((key) => PROPERTIES[kind].outputs.includes(key)) : [];
  const fresh = defined({ ...stored, ...Object.fromEntries(lost.map((key) => [key, undefined])), ...defined(found) });
  const isBad =
    (kind === "ClusterHealth" ? health : (found.status ?? "healthy")) !== "healthy" && stored.state !== "absent";
  if (isBad || WATCHED.some((key) => key in stored && stored[key] !== fresh[key])) drifted.add(keyOf(kind, stored));
  return fresh;
}
