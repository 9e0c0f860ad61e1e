import { homedir } from "node:os";
import { join } from "node:path";

export const CHECKOUT = join(import.meta.dirname, "../..");
export const CACHE = process.env.KUBEMEND_CACHE ?? join(homedir(), ".cache/kubemend");
export const LOGS = join(CACHE, "logs");
export const BUILT = join(CACHE, "lab/built");

/** The running lab. It lies beside what was built, because disks are copied with hard links. */
export const RUNNING = join(CACHE, "lab/running");
/** While this file exists, the lab outlives the process that started it. */
export const KEEP = join(RUNNING, "keep");

/** Starts the name of every namespace, container and cgroup. These are machine-wide, so the lock is too. */
export const PREFIX = "kubemend-lab";
export const LOCK = `/run/lock/${PREFIX}`;
export const RUNC = ["runc", "--root", `/run/${PREFIX}`];
