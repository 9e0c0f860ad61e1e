import {
  type ChildProcess,
  type ChildProcessByStdio,
  type ChildProcessWithoutNullStreams,
  spawn,
  type SpawnOptionsWithoutStdio,
} from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";

export interface Outcome {
  /** Null if it was ended from here. */
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
  /** It was ended for printing too much. */
  readonly flooded?: boolean;
}

/** An ssh shares its standard error with its master or its proxy, which would keep it from closing once it is killed. */
export function spawnSsh(
  program: string,
  args: readonly string[],
  options: SpawnOptionsWithoutStdio,
): ChildProcessWithoutNullStreams {
  const child = spawn(program, args, options);
  return child.on("exit", () => child.killed && child.stderr.destroy());
}

/** ssh answers a signal with the code that also means a lost connection. */
export function codeOf({ killed, exitCode }: ChildProcess): number | null {
  return killed ? null : exitCode;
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
    text(limited(child.stderr)).catch(() => ""),
    once(child, "close"),
  ]);
  return { code: codeOf(child), stdout, stderr, flooded: bytes > mostBytes };
}

export function lastLines(output: string, count: number): string {
  return output.trim().split(/\r?\n/).slice(-count).join("\n");
}

export function isRunning({ exitCode, signalCode }: ChildProcess): boolean {
  return exitCode === null && !signalCode;
}
