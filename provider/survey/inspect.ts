import type { Declaration } from "../spec/parse.ts";
import type { Facts } from "./facts.ts";
import { Fleet } from "./fleet.ts";
import { survey } from "./survey.ts";
import { sweep } from "./sweep/sweep.ts";

/** Connects to the declared hosts, reads the cluster, and hangs up once `use` is done with it. */
export async function inspect<T>(
  { spec, credentials }: Pick<Declaration, "spec" | "credentials">,
  project: string,
  use: (facts: Facts, fleet: Fleet) => T | Promise<T>,
  options = { sweep: true },
): Promise<T> {
  const fleet = new Fleet(spec, credentials, project);
  try {
    const facts = await survey(fleet);
    return await use(options.sweep ? await sweep(fleet, facts, { search: true }) : facts, fleet);
  } finally {
    fleet.close();
  }
}
