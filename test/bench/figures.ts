export function median(numbers: number[]) {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export async function secondsFor(action: () => Promise<unknown>) {
  const started = performance.now();
  await action();
  return (performance.now() - started) / 1000;
}

/** One contender's seconds, run by run. */
export class Timings {
  readonly name: string;
  readonly #seconds: number[] = [];

  constructor(name: string) {
    this.name = name;
  }

  add(seconds: number) {
    this.#seconds.push(seconds);
    console.error(`  ${this.name}, run ${this.#seconds.length}: ${seconds.toFixed(1)} s`);
  }

  get median() {
    return median(this.#seconds);
  }

  toString() {
    return `${this.name} ${this.median.toFixed(1)} s`;
  }
}

export function printRow(name: string, text: string) {
  console.log(name.padEnd(20) + text);
}

/** A missed target fails the command. */
export function printResult(name: string, found: string, target: string, met: boolean) {
  printRow(name, `${found}; target ${target}: ${met ? "met" : "MISSED"}`);
  if (!met) process.exitCode = 1;
}

export function printRatio(name: string, baseline: Timings, measured: Timings, target?: number) {
  const ratio = measured.median / baseline.median;
  const found = `${baseline}; ${measured}; ratio ${ratio.toFixed(2)}`;
  if (target === undefined) printRow(name, found);
  else printResult(name, found, `${target}`, ratio <= target);
}
