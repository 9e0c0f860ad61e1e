import type { Facts } from "../model/observed.ts";
import type { Fleet } from "./host-pool.ts";
import { survey } from "./observe.ts";
import { sweep } from "./scan/scan.ts";

export async function inspectWith<T>(
  fleet: Fleet,
  use: (facts: Facts, fleet: Fleet) => T | Promise<T>,
  options: { sweep: boolean },
): Promise<T> {
  try {
    const facts = await survey(fleet);
    return await use(options.sweep ? await sweep(fleet, facts, { search: true }) : facts, fleet);
  } finally {
    fleet.close();
  }
}
