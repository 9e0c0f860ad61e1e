import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

export interface Process {
  readonly pid: number;
  readonly parent: number;
  /** When it started, which tells it from an earlier process with its id. */
  readonly since: string;
  readonly words: readonly string[];
}

/** Containers often lack ps. */
function fromProc(pid: number): Process | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    // The name comes first, in brackets, and may hold anything. The start is counted from the boot.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const since = `${readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()} ${fields[19]}`;
    return { pid, parent: Number(fields[1]), since, words: readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0") };
  } catch (error) {
    // Another user's process may be hidden, and is not our Pulumi.
    if (pid !== process.pid && /^(ENOENT|EACCES|EPERM|ESRCH)$/.test((error as NodeJS.ErrnoException).code ?? ""))
      return undefined;
    throw error;
  }
}

function fromPs(pid: number): Process {
  const columns = ["ppid", "lstart", "command"].flatMap((name) => ["-o", `${name}=`]);
  const env = { ...process.env, LC_ALL: "C", TZ: "UTC" };
  const line = execFileSync("ps", ["-ww", ...columns, "-p", String(pid)], { env, encoding: "utf8" });
  const [parent, ...rest] = line.trim().split(/\s+/);
  return { pid, parent: Number(parent), since: rest.slice(0, 5).join(" "), words: rest.slice(5) };
}

/**
 * The `pulumi` process that runs this program, through its language host.
 * There is none above an inline program of the Automation API, or one that runs under mocks.
 */
export function findEngine(platform = process.platform): Process | undefined {
  const read = platform === "linux" ? fromProc : fromPs;
  let aboveHost = false;
  for (let one = read(process.pid); one; one = one.parent > 0 ? read(one.parent) : undefined) {
    const isHost = one.pid !== process.pid && one.words.some((word) => /(^|\/)pulumi-language-\w+$/.test(word));
    if (aboveHost && !isHost) return one;
    aboveHost ||= isHost;
  }
  return undefined;
}

/** The Automation API runs an inline program in its caller's process. */
export function isInline(): boolean {
  return findEngine() === undefined;
}
