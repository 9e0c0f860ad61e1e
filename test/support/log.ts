import { appendFileSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { LOGS } from "../lab/paths.ts";

/** A folder for one scenario's logs, with a transcript in which each line starts with the elapsed seconds. */
export class Log {
  readonly folder: string;
  readonly #echo: boolean;
  readonly #started = Date.now();
  #atLineStart = true;

  /** With `echo`, the transcript also goes to the terminal. */
  constructor(title: string, { echo = false } = {}) {
    this.folder = join(LOGS, title.toLowerCase().replace(/\W+/g, "-").slice(0, 100));
    this.#echo = echo;
    rmSync(this.folder, { recursive: true, force: true });
    mkdirSync(this.folder, { recursive: true });
  }

  write(text: string) {
    const elapsed = ((Date.now() - this.#started) / 1000).toFixed(1).padStart(6);
    for (const piece of text.split(/(?<=\n)/)) {
      const stamped = this.#atLineStart ? `${elapsed}  ${piece}` : piece;
      this.#atLineStart = piece.endsWith("\n");
      appendFileSync(join(this.folder, "transcript.log"), stamped);
      if (this.#echo) process.stdout.write(stamped);
    }
  }

  line(text: string) {
    this.write(`${this.#atLineStart ? "" : "\n"}${text}\n`);
  }
}
