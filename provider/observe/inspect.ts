import type { Observed } from "../model/observed.ts";
import type { HostPool } from "./host-pool.ts";
import { observe } from "./observe.ts";
import { scan } from "./scan/scan.ts";
import { observeWorkloads } from "./workloads/workloads.ts";

/** Without `scan`, nothing is searched for old addresses, and without `workloads` health cannot be judged. */
export interface Depth {
  readonly scan?: { readonly search: boolean };
  readonly workloads?: boolean;
}

export function observeTo(pool: HostPool, depth: Depth): Promise<Observed> {
  return pool.clients.during(async () => {
    const observed = await observe(pool);
    const [scanned, workloads] = await Promise.all([
      depth.scan ? scan(pool, observed, depth.scan) : observed,
      depth.workloads ? observeWorkloads(pool, observed) : undefined,
    ]);
    return { ...scanned, workloads };
  });
}

export async function inspectWith<T>(
  pool: HostPool,
  use: (observed: Observed, pool: HostPool) => T | Promise<T>,
  depth: Depth,
): Promise<T> {
  try {
    return await use(await observeTo(pool, depth), pool);
  } finally {
    pool.close();
  }
}
