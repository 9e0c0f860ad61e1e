import { spawnSync } from "node:child_process";
import { config } from "./config.ts";
import { fatal, read } from "./host.ts";

const KERNEL = { "vm.overcommit_memory": 1, "vm.panic_on_oom": 0, "kernel.panic": 10, "kernel.panic_on_oops": 1 };

/** A hardened RKE2 checks its host before anything else. */
export function validateProfile(role: string) {
  for (const [name, wanted] of Object.entries(config.profile === "cis" ? KERNEL : {})) {
    const value = Number(read(`/proc/sys/${name.replace(".", "/")}`));
    if (value !== wanted) fatal(`invalid kernel parameter value ${name}=${value} - expected ${wanted}`);
  }
  const lacks = (database: string) => spawnSync("getent", [database, "etcd"]).status !== 0;
  if (config.profile && role === "server" && ["passwd", "group"].some(lacks)) fatal("missing required: user etcd");
}
