import type { Observed } from "../model/observed.ts";
import type { HostPool } from "./host-pool.ts";
import { observe } from "./observe.ts";
import { scan } from "./scan/scan.ts";

export async function inspectWith<T>(
  pool: HostPool,
  use: (observed: Observed, pool: HostPool) => T | Promise<T>,
  options: { scan: boolean },
): Promise<T> {
  try {
    const observed = await observe(pool);
    return await use(options.scan ? await scan(pool, observed, { search: true }) : observed, pool);
  } finally {
    pool.close();
  }
}
