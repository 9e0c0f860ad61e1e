import type { ChildProcess, ChildProcessByStdio } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";

export interface Outcome {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
  /** It was ended for printing too much. */
  readonly flooded?: boolean;
}

export async function outcomeOf(
  child: ChildProcessByStdio<Writable | null, Readable, Readable>,
  mostBytes = Infinity,
): Promise<Outcome> {
  let bytes = 0;
  async function* limited(stream: Readable): AsyncGenerator<Buffer> {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      if ((bytes += chunk.length) > mostBytes) return void child.kill();
      yield chunk;
    }
  }
  const [stdout, stderr] = await Promise.all([
    text(limited(child.stdout)),
    text(limited(child.stderr)),
    once(child, "close"),
  ]);
  return { code: child.exitCode, stdout, stderr, flooded: bytes > mostBytes };
}

export function lastLines(output: string, count: number): string {
  return output.trim().split(/\r?\n/).slice(-count).join("\n");
}

export function isRunning({ exitCode, signalCode }: ChildProcess): boolean {
  return exitCode === null && !signalCode;
}
