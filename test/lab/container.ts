import { existsSync } from "node:fs";
import { join } from "node:path";
import { writeTree } from "./files.ts";
import { RUNC } from "./paths.ts";
import { bash, run } from "./process.ts";

// The kubelet insists on these machine-wide settings. It gets private files in their place.
const KUBELET_SYSCTLS = {
  "vm/overcommit_memory": "1",
  "vm/panic_on_oom": "0",
  "kernel/panic": "10",
  "kernel/panic_on_oops": "1",
  "kernel/keys/root_maxkeys": "1000000",
  "kernel/keys/root_maxbytes": "25000000",
};

const INIT = `
  mount --bind /proc/sys /proc/sys
  mount --bind /proc/sys/net /proc/sys/net
  mount -o remount,bind,ro /proc/sys
  for name in "$@"; do mount --bind /run/sysctl/$name /proc/sys/$name; done
  mount --make-rshared /
  exec /lib/systemd/systemd`;

/** All that this process may hand on, but for those that would change the machine's clock or kernel. */
async function capabilities() {
  const [, names] = (await run(["setpriv", "--dump"])).match(/^Capability bounding set: (.*)$/m)!;
  return names
    .split(",")
    .filter((name) => !/^(sys_(time|boot|module|rawio)|\d+|cap_.*)$/.test(name))
    .map((name) => `CAP_${name.toUpperCase()}`);
}

function specification(id: string, disk: string, granted: string[]) {
  const mount = (destination: string, type: string, ...options: string[]) => ({
    destination,
    type,
    source: type,
    options,
  });
  const bind = (destination: string, source: string) => ({ ...mount(destination, "bind", "bind"), source });
  return {
    ociVersion: "1.0.2",
    root: { path: "root" },
    process: {
      user: { uid: 0, gid: 0 },
      cwd: "/",
      args: bash(INIT, ...Object.keys(KUBELET_SYSCTLS)),
      env: ["container=lab", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"],
      capabilities: { bounding: granted, effective: granted, permitted: granted },
    },
    mounts: [
      mount("/proc", "proc"),
      mount("/dev", "tmpfs", "mode=755"),
      mount("/dev/pts", "devpts", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5"),
      mount("/dev/shm", "tmpfs", "mode=1777"),
      mount("/dev/mqueue", "mqueue"),
      mount("/sys", "sysfs", "ro"),
      mount("/sys/fs/cgroup", "cgroup"),
      mount("/run", "tmpfs", "mode=755"),
      mount("/tmp", "tmpfs", "mode=1777"),
      bind("/dev/kmsg", "/dev/null"),
      bind("/run/sysctl", join(disk, "sysctl")),
    ],
    linux: {
      cgroupsPath: id,
      resources: { devices: [{ allow: true, access: "rwm" }] },
      namespaces: [
        ...["pid", "ipc", "uts", "mount", "cgroup"].map((type) => ({ type })),
        { type: "network", path: `/run/netns/${id}` },
      ],
    },
  };
}

/** Boots systemd from a mounted disk, in the network namespace that is also called `id`. */
export async function startContainer(id: string, disk: string) {
  await writeTree(join(disk, "sysctl"), KUBELET_SYSCTLS);
  await writeTree(disk, { "config.json": JSON.stringify(specification(id, disk, await capabilities())) });
  const detached = `"$@" </dev/null >console.log 2>&1 || { cat console.log; exit 1; }`;
  await run(bash(detached, ...RUNC, "run", "--detach", id), { cwd: disk });
}

export const containerExists = (id: string) => existsSync(join(RUNC.at(-1)!, id));

/** Kills every process at once, as a power cut does. */
export const killContainer = (id: string) => run([...RUNC, "delete", "--force", id]);

export const inContainer = (id: string, argv: string[]) => [...RUNC, "exec", id, ...argv];

/** Lets the container run for so many milliseconds in each period; without them, as much as it likes. */
export function limitContainer(id: string, { milliseconds = 0, every = 100 } = {}) {
  const quota = milliseconds > 0 ? milliseconds * 1000 : -1;
  return run([...RUNC, "update", `--cpu-period=${every * 1000}`, `--cpu-quota=${quota}`, id]);
}
