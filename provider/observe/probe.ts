import { asUnparked, parkedPaths } from "../analyze/host/parked.ts";
import { ENVIRONMENT_FILES, HOST_SERVICES, PLAIN_FILES, USER_KUBECONFIGS } from "../analyze/host/services.ts";
import { present, unique, uniqueBy } from "../collections.ts";
import { parseAddress } from "../formats/address.ts";
import {
  BACKUP_ERROR_FILE,
  BACKUP_TIMER,
  BACKUPS_FOLDER,
  SNAPSHOT_FILE,
  TIMER_FILES,
} from "../formats/backup-places.ts";
import { HOSTNAME_FILE } from "../formats/hosts-file.ts";
import { ADDONS_FILE, NODES_FILE, WORKING_FILE } from "../formats/last-working.ts";
import { LEDGER_FILE, PARKED_FOLDER, PROGRESS_FILE, RUNS_FOLDER } from "../formats/ledger.ts";
import { readPathList } from "../formats/paths.ts";
import { type Script, sh } from "../formats/shell.ts";
import { readListeners } from "../formats/sockets.ts";
import { BYTES, hashOf } from "../formats/text.ts";
import { LARGEST_FILE } from "../limits.ts";
import { COMPONENTS } from "../model/component.ts";
import { type KnownDistros, type Layout, widenPath } from "../model/layout.ts";
import type { EtcdFolders, HostFile, Probe, UnitState, Wanted } from "../model/probe.ts";
import { RepairError } from "../problem.ts";
import { IMAGES_AT_HAND } from "../scripts/images.ts";
import { shellFile } from "../scripts/load.ts";
import { FIND_PROCESSES } from "../scripts/services.ts";
import { dataBesideScript, etcdFilesScript, readDataBeside, readEtcdFiles } from "./etcd-files.ts";

export const REDIRECT_TAG = "kubemend-redirect";

const SERVICES = unique([...COMPONENTS, ...HOST_SERVICES.map(({ name }) => name)]);
const DAEMONS = HOST_SERVICES.filter(({ launch }) => launch).map(({ name }) => name);
const PROGRAMS = [
  "etcd",
  "etcdctl",
  "etcdutl",
  "iptables",
  "flock",
  "cloud-init",
  ...HOST_SERVICES.map(({ name }) => name),
];
const PATTERNS = [
  ...PLAIN_FILES,
  LEDGER_FILE,
  PROGRESS_FILE,
  WORKING_FILE,
  NODES_FILE,
  ADDONS_FILE,
  HOSTNAME_FILE,
  ...Object.values(TIMER_FILES),
  ...USER_KUBECONFIGS,
  ...HOST_SERVICES.flatMap(({ paths }) => paths),
];

export const DEFINE_FILES = shellFile("files.sh", { LARGEST_FILE });

/** Only reads. Each line of its output is a keyword and its values. */
export function filesScript({ files, folders, names = [], dataDir, walDir }: Wanted): Script {
  return sh`
    set +e
    ${DEFINE_FILES}
    (depth=0; files ${files}); files ${folders}
    for path in ${folders}; do [ -e "$path" ] || printf 'absent %s\n' "$path"; done
    for unit in k i; do df -P$unit /var/lib /var/lib/kubelet /var/log ${dataDir} 2>/dev/null | sed "1d; s/^/used $unit /"; done
    ${etcdFilesScript({ dataDir, walDir })}
    ${dataBesideScript(dataDir)}
    for name in ${names}; do timeout 3 getent ahosts "$name" >/dev/null; echo "lookup $name $?"; done
    for process in $(pids etcd ${dataDir}); do started etcd "$process"; done
    true`;
}

export const prelude = (distros: KnownDistros): Script => sh`
  ${widenPath(distros)}
  ${FIND_PROCESSES}
  started() { read -r uptime _ </proc/uptime; echo "process $1 $uptime $(cut -d' ' -f22 "/proc/$2/stat")"; }
  echo "clock $(date '+%s %N')"`;

/** Both are slow, so they run side by side. */
export const SOFTWARE_SCRIPT = sh`
  kubelet --version 2>/dev/null | sed 's/^Kubernetes/kubelet/' &
  images=$(${IMAGES_AT_HAND}); wait; printf '%s\n' "$images"`;

function patternsOf(layout: Layout): string[] {
  return [
    ...(layout.manifests ? [`${layout.manifests}/*`] : []),
    ...(layout.probed?.patterns ?? []),
    ...layout.adminKubeconfigs,
    ...layout.installerFiles,
    ...(layout.kubeletServingPair ?? []),
    ...present([layout.kubeletClientPem]),
    ...(layout.addons ?? []).flatMap(({ files }) => files),
    ...Object.values(layout.unnamedFiles ?? {}).flat(),
  ];
}

/** Reads the fixed places of every distribution, since it is not known yet which one the host has. */
export function hostScript({ supported, unsupported }: KnownDistros): Script {
  const list = (items: readonly string[]): string => unique(items).join(" ");
  const units = [
    ...SERVICES,
    ...HOST_SERVICES.flatMap((service) => service.units ?? []),
    ...supported.flatMap(({ probed }) => probed?.units ?? []),
  ];
  const common = shellFile("host.sh", {
    RUNS_FOLDER,
    PARKED_FOLDER,
    REDIRECT_TAG,
    STARTS_SERVICE: `^ExecStart=[^ ]*/(${SERVICES.join("|")})( |$)`,
    PROGRAMS: list(PROGRAMS),
    MARKERS: list(unsupported.flatMap(({ signs }) => signs.flat())),
    COMPONENTS: list(COMPONENTS.filter((name) => name !== "etcd")),
    DAEMONS: list(DAEMONS),
    UNITS: list(units.map((unit) => `${unit}.service`)),
    PATTERNS: list([...PATTERNS, ...supported.flatMap(patternsOf)]),
    ENVIRONMENT_FILES: list(ENVIRONMENT_FILES),
  });
  const backups = shellFile("list-backups.sh", {
    SNAPSHOTS: list([
      ...[BACKUPS_FOLDER, RUNS_FOLDER].map((folder) => `${folder}/*/${SNAPSHOT_FILE}`),
      ...supported.flatMap(({ snapshots = [] }) => snapshots),
    ]),
    ERROR_FILE: BACKUP_ERROR_FILE,
    TIMER: BACKUP_TIMER,
    TIMER_FILE: TIMER_FILES.timer,
  });
  return sh`${[DEFINE_FILES, common, backups, ...supported.flatMap(({ probed }) => probed?.script ?? [])]} true`;
}

function readUnits(lines: readonly string[]): Record<string, UnitState> {
  const units = lines
    .join("\n")
    .split(/\n{2,}/)
    .flatMap((block) => {
      const paths = (key: string): string[] =>
        [...block.matchAll(new RegExp(`^${key}=(.*)`, "gm"))].flatMap(([, value]) => value?.match(/\/\S*/g) ?? []);
      const name = /^Id=(.*)\.service$/m.exec(block)?.[1];
      const [fragment] = paths("FragmentPath");
      if (!name || !fragment || /^UnitFileState=masked/m.test(block)) return [];
      const unit: UnitState = {
        active: /^ActiveState=(active|activating|reloading)$/m.test(block),
        enabled: /^UnitFileState=enabled$/m.test(block),
        files: [fragment, ...paths("DropInPaths")],
        environmentFiles: paths("EnvironmentFiles?"),
      };
      return [[name, unit] as const];
    });
  return Object.fromEntries(units);
}

function listings(output: string): { entries: string[]; data: string }[] {
  return [...output.matchAll(/^files (\S+) :(.*)/gm)].map(([, list = "", data = ""]) => ({
    entries: readPathList(list),
    data,
  }));
}

export function readFiles(output: string): Record<string, HostFile> {
  const files: Record<string, HostFile> = {};
  for (const { entries, data } of listings(output)) {
    const contents = Buffer.from(data, "base64");
    let offset = 0;
    for (const entry of entries) {
      const [, size, mode = "", owner = "", inode, time, path] =
        /^file (\d+) (\d+) (\S+) (\S+) (\S+) (.*)/s.exec(entry) ?? [];
      if (!path) continue;
      const content = contents.toString(BYTES, offset, (offset += Number(size)));
      files[path] = { content, hash: hashOf(content), mode, owner, inode, modifiedAt: Number(time) * 1000 };
    }
    if (offset !== contents.length) throw new RepairError("its files keep changing while they are read.");
  }
  return files;
}

function readOversized(output: string): string[] {
  return unique(
    listings(output).flatMap(({ entries }) => entries.flatMap((one) => /^oversized (.*)/s.exec(one)?.[1] ?? [])),
  );
}

/** A file that is missing is a fact. One that cannot be read is not missing, unless it is only a user's own. */
function isFailedRead(complaint: string): boolean {
  return !/^'\/home\/|No such file|Not a directory|levels of symbolic links|loop detected|name too long/.test(
    complaint,
  );
}

/** Seconds and nanoseconds come apart, since not every `date` can pad or cut a fraction. */
function readClock([seconds = "", nanoseconds]: readonly string[]): number {
  if (!/^\d{1,10}$/.test(seconds)) throw new RepairError(`it could not be read: date gives the time as "${seconds}".`);
  return Number(seconds) * 1000 + Math.floor((Number(nanoseconds) || 0) / 1e6);
}

/** A file system without a fixed number of inodes gives no percentage. */
function readDisks(lines: readonly string[]): Probe["disks"] {
  const disks = lines.flatMap((line) => {
    const [, unit, percent, mount] = /^([ki]) .* (\d+)% (\/.*)/.exec(line) ?? [];
    return mount
      ? { mount, of: unit === "k" ? ("space" as const) : ("inodes" as const), percent: Number(percent) }
      : [];
  });
  return uniqueBy(disks, ({ mount, of }) => `${of} ${mount}`);
}

/** `sentAt` is when the last script was sent, on our clock, and `folders` are where it looked for etcd's data. */
export function readProbe(output: string, sentAt: number, folders: EtcdFolders): Probe {
  const records = Map.groupBy(output.split("\n"), (line) => line.split(" ", 1)[0] ?? "");
  const all = (keyword: string): string[] => (records.get(keyword) ?? []).map((line) => line.slice(keyword.length + 1));
  const words = (keyword: string): string[] => all(keyword).at(-1)?.split(/\s+/) ?? [];
  const byFirstWord = (keyword: string): Record<string, string> =>
    Object.fromEntries(all(keyword).map((line) => [line.split(" ", 1)[0] ?? "", line.replace(/^\S* ?/, "")]));
  const [fault] = [...all("fault"), ...all("find:").filter(isFailedRead)];
  if (fault) throw new RepairError(`it could not be read: ${fault}.`);
  const clock = readClock(words("clock"));
  const freeBytes = Number(words("free")[3]) * 1024;
  if (Number.isNaN(freeBytes)) throw new RepairError("it could not be read: df tells nothing of /var/lib.");
  const [hostname = "", architecture = "", machineId = ""] = words("machine");
  const [forwarding, bridges] = words("kernel");
  const files = readFiles(output);
  return {
    hostname: hostname.toLowerCase(),
    architecture,
    machineId,
    clockOffset: clock - sentAt,
    readAt: clock,
    swap: records.has("swap"),
    swapAreas: all("swap"),
    forwarding: forwarding === "1",
    bridgeFiltering: bridges ? (bridges === "1" ? "on" : "off") : "unloaded",
    images: Object.fromEntries(
      Object.entries(byFirstWord("images")).map(([runtime, names]) => [runtime, names.split(" ")]),
    ),
    lookups: Object.fromEntries(
      // 2 is for a name that is unknown, and 124 for a server that is silent. Anything else is getent's own failure.
      Object.entries(byFirstWord("lookup")).map(([name, code]) => [name, code !== "2" && code !== "124"]),
    ),
    dataBeside: readDataBeside(all("beside"), folders.dataDir),
    freeBytes,
    disks: readDisks(all("used")),
    absentMounts: all("absent"),
    kubeletVersion: words("kubelet")[0],
    interfaces: all("address").flatMap((line) => {
      const [, device = "", text = "", prefix] = /^\s*(\S+)\s+inet6? ([\da-f.:]+)\/?(\d*)/.exec(line) ?? [];
      const address = parseAddress(text);
      return address ? [{ device, address, prefix: Number(prefix || 128) }] : [];
    }),
    programs: all("program"),
    markers: all("marker"),
    daemons: byFirstWord("daemon"),
    notes: byFirstWord("note"),
    units: readUnits(all("unit")),
    startedAt: Object.fromEntries(
      all("process").map((line) => {
        const [name = "", uptime, ticks] = line.split(" ");
        return [name, clock - Number(uptime) * 1000 + Number(ticks) * 10];
      }),
    ),
    files: asUnparked(files),
    oversized: readOversized(output),
    ...readEtcdFiles(all("data").at(-1) ?? "", folders),
    listeners: readListeners((records.get("LISTEN") ?? []).join("\n")),
    snapshots: unique(all("backup")).flatMap((line) => {
      const [, seconds, bytes, path] = /^(\d+)\S* (\d+) (\/.*)/.exec(line) ?? [];
      return path ? { path, modifiedAt: Number(seconds) * 1000, bytes: Number(bytes) } : [];
    }),
    backupTimer: all("timer").map((state) => ({
      isRunning: state === "enabled active",
      error: all("timer-error")[0],
    }))[0],
    hasInterruptedRun: records.has("redirects") || parkedPaths(files).length > 0,
    lastRun: words("run")[0] ?? "",
  };
}
