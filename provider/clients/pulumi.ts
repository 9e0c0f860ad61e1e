import { spawn } from "node:child_process";
import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { RepairError } from "../problem.ts";
import { settingsFromConfig } from "../spec/parse.ts";
import { outcomeOf } from "./process.ts";

/** Only Pulumi gets it. */
let typedPassphrase: string | undefined;

/** Pulumi asks only if its output is a terminal too, and ours is read. */
async function askPassphrase(): Promise<string> {
  const unseen = new Writable({ write: (_chunk, _encoding, done) => done() });
  const prompt = createInterface({ input: process.stdin, output: unseen, terminal: true });
  process.stderr.write("The stack's passphrase: ");
  return prompt.question("").finally(() => {
    prompt.close();
    process.stderr.write("\n");
  });
}

async function pulumi(
  project: string,
  args: string[],
  options: { input?: string; timeout?: number } = {},
): Promise<string> {
  const env =
    typedPassphrase === undefined ? process.env : { ...process.env, PULUMI_CONFIG_PASSPHRASE: typedPassphrase };
  const child = spawn("pulumi", args, { cwd: project, env, timeout: options.timeout });
  child.stdin.on("error", () => undefined).end(options.input);
  const { code, stdout, stderr } = await outcomeOf(child).catch(() => {
    throw new RepairError("the pulumi command was not found. Install Pulumi first.");
  });
  if (code !== 0 && stderr.includes("passphrase must be set") && process.stdin.isTTY && typedPassphrase === undefined) {
    typedPassphrase = await askPassphrase();
    return pulumi(project, args, options);
  }
  if (code !== 0) throw new RepairError(`\`pulumi ${args.slice(0, 2).join(" ")}\` failed: ${stderr.trim()}`);
  return stdout;
}

/** Selects the stack, and creates it if need be. Pulumi may have questions, so it gets the terminal. */
export async function selectStack(project: string, stack: string): Promise<void> {
  const args = ["stack", "select", "--create", "--stack", stack];
  if (!process.stdin.isTTY) return void (await pulumi(project, args));
  const code = await new Promise((resolve) => {
    spawn("pulumi", args, { cwd: project, stdio: "inherit" }).on("error", resolve).on("close", resolve);
  });
  if (code !== 0) throw new RepairError("the stack could not be created. Is Pulumi installed, and are you logged in?");
}

/** The value goes through standard input, so that it shows in no process list. */
export async function setSecret(project: string, stack: string, path: readonly string[], value: string): Promise<void> {
  // Brackets keep the dots in a node's name from being read as steps of the path.
  const key = path.map((part, index) => (index === 0 ? part : `[${JSON.stringify(part)}]`)).join("");
  await pulumi(project, ["config", "set", "--secret", "--path", key, "--stack", stack], { input: value });
}

const naming = (stack: string | undefined): string[] => (stack ? ["--stack", stack] : []);

export async function selectedStack(project: string): Promise<string> {
  return (await pulumi(project, ["stack", "--show-name"])).trim();
}

export function exportState(project: string, stack: string | undefined): Promise<string> {
  return pulumi(project, ["stack", "export", ...naming(stack)], { timeout: 30_000 });
}

/** The `kubemend:` settings as the program would get them, secrets included. */
export async function readConfiguration(project: string, stack: string | undefined): Promise<Record<string, unknown>> {
  const output = await pulumi(project, ["config", "--json", "--show-secrets", ...naming(stack)]);
  const config = JSON.parse(output) as Record<string, { value?: string }>;
  return settingsFromConfig(Object.fromEntries(Object.entries(config).map(([key, { value = "" }]) => [key, value])));
}
