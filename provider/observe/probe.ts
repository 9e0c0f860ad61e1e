import { asUnparked, parkedPaths } from "../analyze/host/parked.ts";
import { ENVIRONMENT_FILES, HOST_SERVICES, PLAIN_FILES, USER_KUBECONFIGS } from "../analyze/host/services.ts";
import { unique } from "../collections.ts";
import { DISTROS, MARKERS } from "../distros/index.ts";
import { parseAddress } from "../formats/address.ts";
import { LEDGER_FILE, PARKED_FOLDER, PROGRESS_FILE, RUNS_FOLDER } from "../formats/ledger.ts";
import { readPathList } from "../formats/paths.ts";
import { type Script, sh } from "../formats/shell.ts";
import { readListeners } from "../formats/sockets.ts";
import { BYTES, hashOf } from "../formats/text.ts";
import { LARGEST_FILE } from "../limits.ts";
import { COMPONENTS } from "../model/component.ts";
import type { EtcdFolders, HostFile, Probe, UnitFacts, Wanted } from "../model/probe.ts";
import { RepairError } from "../problem.ts";
import { FIND_PROCESSES } from "../scripts/services.ts";
import { etcdFilesScript, readEtcdFiles } from "./etcd-files.ts";

export const REDIRECT_TAG = "kubemend-redirect";

const SERVICES = unique([...COMPONENTS, ...HOST_SERVICES.map(({ name }) => name)]);
const UNITS = unique([
  ...SERVICES,
  ...HOST_SERVICES.flatMap(({ units = [] }) => units),
  ...DISTROS.flatMap(({ probed }) => probed?.units ?? []),
]);
const DAEMONS = HOST_SERVICES.filter(({ launch }) => launch).map(({ name }) => name);
const PROGRAMS = ["etcd", "etcdctl", "etcdutl", "iptables", "flock", ...HOST_SERVICES.map(({ name }) => name)];
const PATTERNS = [
  ...PLAIN_FILES,
  LEDGER_FILE,
  PROGRESS_FILE,
  ...USER_KUBECONFIGS,
  ...HOST_SERVICES.flatMap(({ paths }) => paths),
  ...DISTROS.flatMap((distro) => [
    `${distro.manifests}/*`,
    ...(distro.probed?.patterns ?? []),
    ...distro.adminKubeconfigs,
    ...distro.installerFiles,
    ...distro.kubeletServingPair,
    ...(distro.companions ?? []).flatMap(({ files }) => files),
    ...Object.values(distro.unnamedFiles).flat(),
  ]),
];

// A list of sizes and then all contents in one piece: a process per file would be most of a survey's time.
export const DEFINE_FILES = sh`
files() {
  [ $# -gt 0 ] || return 0
  { list=$({ find -L "$@" -maxdepth "\${depth:-6}" -name '.kubemend-*' -o -path '*/haproxy/errors' -prune -o \
    -type f \( -size +${LARGEST_FILE}c -printf 'oversized %p\0' -o -printf 'file %s %m %U:%G %D:%i %p\0' \) 2>&4
    [ $? -le 1 ] || echo "fault find did not run to its end" >&4; } | base64 -w0); } 4>&1 || echo "fault base64 failed"
  [ -n "$list" ] || return 0
  printf 'files %s :' "$list"
  printf %s "$list" | base64 -d | sed -zn 's,^file [^/]*,,p' | xargs -r0 cat 2>/dev/null | base64 -w0; echo
}`;

/** Only reads. Each line of its output is a keyword and its values. */
export function filesScript({ files, folders, dataDir, walDir }: Wanted): Script {
  return sh`
    set +e
    ${DEFINE_FILES}
    (depth=0; files ${files}); files ${folders}
    ${etcdFilesScript({ dataDir, walDir })}
    for process in $(pids etcd ${dataDir}); do started etcd "$process"; done
    true`;
}

/** Some installers put their programs where only an interactive shell finds them. */
export const WIDEN_PATH = sh`PATH=$PATH:${DISTROS.flatMap(({ programFolders = [] }) => programFolders).join(":")}`;

export const PRELUDE = sh`
  ${WIDEN_PATH}
  ${FIND_PROCESSES}
  started() { read -r uptime _ </proc/uptime; echo "process $1 $uptime $(cut -d' ' -f22 "/proc/$2/stat")"; }
  echo "clock $(date '+%s %N')"`;

export const VERSION_SCRIPT = sh`kubelet --version 2>/dev/null | sed 's/^Kubernetes/kubelet/'`;

export const HOST_SCRIPT = sh`
  set +e
  ${DEFINE_FILES}
  echo "machine $(uname -n) $(uname -m) $(cat /etc/machine-id 2>/dev/null)"
  echo "kernel $(tail -n +2 /proc/swaps 2>/dev/null | wc -l) $(cat /proc/sys/net/ipv4/ip_forward)"
  echo "free $(df -Pk ${RUNS_FOLDER} /var/lib 2>/dev/null | sed -n 2p)"
  echo "run $(ls ${RUNS_FOLDER} 2>/dev/null | tail -n 1)"
  # The silence of one of these would read as a host that has no address, server or unit.
  must() { said=$("$@" 2>&1) || printf 'fault %s failed: %s\n' "$1" "$(printf %s "$said" | tail -n 1)"; }
  must ip -o addr show scope global; printf '%s\n' "$said" | sed 's/^[0-9]*:/address/'
  must ss -ltn; printf '%s\n' "$said" | grep ^LISTEN
  for program in ${PROGRAMS}; do command -v "$program" >/dev/null && echo "program $program"; done
  for path in ${MARKERS}; do [ -e "$path" ] && echo "marker $path"; done
  for program in ${COMPONENTS.filter((name) => name !== "etcd")}; do
    for process in $(pids "$program"); do started "$program" "$process"; done
  done
  for program in ${DAEMONS}; do
    for process in $(daemon "$program"); do
      grep -q "/$program.service$" "/proc/$process/cgroup" || echo "daemon $program $(tr '\0\n' '  ' <"/proc/$process/cmdline")"
    done
  done
  renamed=$(cd /etc/systemd/system && grep -lsE ${`^ExecStart=[^ ]*/(${SERVICES.join("|")})( |$)`} -- *.service | grep -v @)
  { iptables-save; ip6tables-save; } 2>/dev/null | grep -qF -e ${REDIRECT_TAG} && echo redirects
  # systemd takes as long to describe a unit that does not exist as one that does.
  installed=$(for unit in ${UNITS.map((unit) => `${unit}.service`)}; do
    for file in /etc/systemd/*/"$unit" /run/systemd/*/"$unit" /lib/systemd/system/"$unit" /usr/lib/systemd/system/"$unit" /usr/local/lib/systemd/system/"$unit"; do
      [ -e "$file" ] && echo "$unit" && break
    done
  done)
  units=; [ -z "$installed$renamed" ] || {
    must systemctl show -p Id,ActiveState,UnitFileState,FragmentPath,DropInPaths,EnvironmentFile,EnvironmentFiles \
      $installed $renamed
    units=$(printf '%s\n' "$said" | grep -E '^([A-Za-z]+=|$)')
  }
  printf '%s\n' "$units" | sed 's/^/unit /'
  ${DISTROS.flatMap(({ probed }) => probed?.script ?? [])}
  patterns=${unique(PATTERNS).join(" ")}; environment=${ENVIRONMENT_FILES.join(" ")}
  definitions=$(printf '%s\n' "$units" | grep -o '/[^ ]*' | sort -u)
  # These name further files, so having them now saves a round trip.
  named=$(sed -n '/^ *#/d; /kubelet/p' $definitions </dev/null 2>/dev/null | grep -oE -e '--(kube)?config=/[A-Za-z0-9/._-]+[.][a-z]+' | cut -d= -f2)
  files $patterns $(grep -lis no_proxy $environment) $definitions $named
  (depth=99; files ${PARKED_FOLDER})
  true`;

function readUnits(lines: readonly string[]): Record<string, UnitFacts> {
  const units = lines
    .join("\n")
    .split(/\n{2,}/)
    .flatMap((block) => {
      const paths = (key: string): string[] =>
        [...block.matchAll(new RegExp(`^${key}=(.*)`, "gm"))].flatMap(([, value]) => value?.match(/\/\S*/g) ?? []);
      const name = /^Id=(.*)\.service$/m.exec(block)?.[1];
      const [fragment] = paths("FragmentPath");
      if (!name || !fragment || /^UnitFileState=masked/m.test(block)) return [];
      const unit: UnitFacts = {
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
      const [, size, mode = "", owner = "", inode, path] = /^file (\d+) (\d+) (\S+) (\S+) (.*)/s.exec(entry) ?? [];
      if (!path) continue;
      const content = contents.toString(BYTES, offset, (offset += Number(size)));
      files[path] = { content, hash: hashOf(content), mode, owner, inode };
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
  const files = readFiles(output);
  return {
    hostname: hostname.toLowerCase(),
    architecture,
    machineId,
    clockOffset: clock - sentAt,
    swap: words("kernel")[0] !== "0",
    forwarding: words("kernel")[1] === "1",
    freeBytes,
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
    leftovers: records.has("redirects") || parkedPaths(files).length > 0,
    lastRun: words("run")[0] ?? "",
  };
}
