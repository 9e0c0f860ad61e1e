import { median, printRow } from "./figures.ts";

/** Where the time of one repair goes. */
export class Timeline {
  readonly seconds = new Map<string, number>();
  #part = "start Pulumi, read the cluster, lock it and read it again";
  #since = performance.now();
  #steps = 0;

  begin(part: string) {
    const now = performance.now();
    this.seconds.set(this.#part, (this.seconds.get(this.#part) ?? 0) + (now - this.#since) / 1000);
    [this.#part, this.#since] = [part, now];
  }

  /** Takes all that `up` has printed so far. Steps of one kind count together. */
  follow(output: string) {
    for (const [, step, title] of output.matchAll(/\[(\d+)\/\d+, [\d.]+ s\] (?:\S+: )?(.*)\n/g)) {
      if (Number(step) <= this.#steps) continue;
      this.#steps = Number(step);
      this.begin(
        title
          .replace(/^(once the API answers),.*|( (on|like|as|of|member) m\d|,| \(|:).*/, "$1")
          .replace(/\d+ files?/, "files"),
      );
    }
    if (this.#part.startsWith("prove") && output.includes("The cluster works")) this.begin("end Pulumi");
  }
}

export function printTimelines(timelines: Timeline[]) {
  for (const part of new Set(timelines.flatMap(({ seconds }) => [...seconds.keys()]))) {
    const seconds = median(timelines.map((one) => one.seconds.get(part) ?? 0));
    printRow("", `${seconds.toFixed(1).padStart(5)} s  ${part}`);
  }
}
