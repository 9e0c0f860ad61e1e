import type { Facts } from "../model/observed.ts";
import type { Declaration } from "../spec/parse.ts";
import { Fleet } from "./host-pool.ts";
import { survey } from "./observe.ts";
import { sweep } from "./scan/scan.ts";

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
