const TASK = /^(?:TASK|RUNNING HANDLER) \[(.*)\]/;
const FAILURE = /^(?:fatal|failed): \[([^\] ]+)[^\]]*\]:? (UNREACHABLE)?.*?(?:=> (\{.*))?$/;

function reasonIn(result = ""): string {
  try {
    const { stderr, msg } = JSON.parse(result) as { stderr?: string; msg?: unknown };
    return (stderr || String(msg)).trim().slice(-1000);
  } catch {
    return "";
  }
}

/** Follows what ansible-playbook prints, to tell afterwards where it failed. */
export class PlaybookOutput {
  #task = "";
  #failures: { task: string; host: string; reason: string }[] = [];
  #last: string[] = [];

  add(line: string): void {
    this.#task = TASK.exec(line)?.[1] ?? this.#task;
    this.#last = [...this.#last.slice(-7), line];
    const [, host, unreachable, result] = FAILURE.exec(line) ?? [];
    const reason = `${unreachable ? "Ansible cannot log in there. " : ""}${reasonIn(result)}`;
    if (host) this.#failures.push({ task: this.#task, host, reason });
    // Follows the failure that it excuses, or all the failed items of a loop.
    const excused = line.startsWith("...ignoring") ? this.#failures.at(-1) : undefined;
    this.#failures = this.#failures.filter((one) => one.task !== excused?.task || one.host !== excused.host);
  }

  /** Completes "The playbook …". */
  describeFailure(): string {
    const task = this.#failures.at(-1)?.task;
    const failed = Map.groupBy(
      this.#failures.filter((one) => one.task === task),
      ({ host }) => host,
    );
    if (failed.size === 0) return ["ended early:", ...this.#last].join("\n  ");
    const reasons = [...failed].map(([host, [first]]) => `${host}: ${first?.reason || "see its output above"}`);
    return [`failed at the task "${task}" on ${[...failed.keys()].join(", ")}.`, ...reasons].join("\n  ");
  }
}
