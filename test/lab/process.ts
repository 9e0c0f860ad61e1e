import { spawn } from "node:child_process";

export interface Result {
  code: number;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  input?: string | Buffer;
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** Aborting kills the program with SIGKILL. */
  signal?: AbortSignal;
  /** Gets standard output and standard error as they arrive. */
  onOutput?: (text: string) => void;
}

/** Runs a program to its end, whatever its exit code. */
export function attempt([program, ...args]: string[], options: RunOptions = {}): Promise<Result> {
  const { input, onOutput, ...spawnOptions } = options;
  const child = spawn(program, args, { ...spawnOptions, killSignal: "SIGKILL" });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
      onOutput?.(text);
    });
  }
  // A program may end without reading its input; its exit code tells what happened.
  child.stdin.on("error", () => {}).end(input);
  return new Promise((resolve, reject) => {
    const finish = (code: number | null) => resolve({ code: code ?? 137, ...output });
    child.on("error", (error) => (error.name === "AbortError" ? finish(null) : reject(error))).on("close", finish);
  });
}

/** Runs a program and returns its standard output; throws if it fails. */
export async function run(argv: string[], options?: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await attempt(argv, options);
  if (code !== 0) throw new Error(`${argv.join(" ")}\nexited with ${code}: ${stdout.slice(-2000)}${stderr}`);
  return stdout;
}

/** The command line of a script that stops at its first failure. It gets `args` as $1, $2 and so on. */
export const bash = (script: string, ...args: string[]) => ["bash", "-euo", "pipefail", "-c", script, "bash", ...args];
