import { join } from "node:path";
import { CACHE } from "./paths.ts";

/** Has no metric of active peers. Its programs are in `bin`. */
export const ETCD_3_3 = "3.3.15";
/** Keeps stale members in its database. */
export const ETCD_3_5 = "3.5.16";
/** Leaves unset fields out of its log. */
export const ETCD_3_7 = "3.7.5";

/** Where scripts/with-tools puts that version's server, and the one tool with which it restores a snapshot. */
export const etcdFolder = (version: string) => join(CACHE, `etcd-${version}`);
