import { killContainer } from "./container.ts";
import { destroyDisks } from "./disk.ts";
import { namespacesOf } from "./network.ts";
import { RUNC } from "./paths.ts";
import { attempt, bash, run } from "./process.ts";

/** Removes the containers, namespaces and cgroups whose names start with `prefix`, and the disks in `folder`. */
export async function reap(prefix: string, folder: string) {
  const containers = (await run([...RUNC, "list", "--quiet"])).split("\n");
  await Promise.all(containers.filter((id) => id.startsWith(`${prefix}-`)).map(killContainer));
  for (const namespace of await namespacesOf(prefix)) {
    // Such as SSH connections that a test left open. They may end by themselves meanwhile.
    await attempt(bash(`ip netns pids "$1" | xargs --no-run-if-empty kill -KILL`, namespace));
    await run(["ip", "netns", "delete", namespace]);
  }
  // runc forgets the cgroups of a container if it is killed while starting it.
  await attempt(["find", "/sys/fs/cgroup", "-type", "d", "-path", `*/${prefix}-*`, "-delete"]);
  await destroyDisks(folder);
}
