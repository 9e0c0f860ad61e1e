import { spawn } from "node:child_process";
import { RepairError } from "../problem.ts";
import { outcomeOf } from "./process.ts";

export async function pulumi(
  project: string,
  args: string[],
  { input, timeout }: { input?: string; timeout?: number } = {},
): Promise<string> {
  // Without input, standard input stays the terminal's, where Pulumi may ask for the stack's passphrase.
  const child =
    input === undefined
      ? spawn("pulumi", args, { cwd: project, timeout, stdio: ["inherit", "pipe", "pipe"] })
      : spawn("pulumi", args, { cwd: project });
  child.stdin?.on("error", () => undefined).end(input);
  const { code, stdout, stderr } = await outcomeOf(child).catch(() => {
    throw new RepairError("the pulumi command was not found. Install Pulumi first.");
  });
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

export const naming = (stack: string | undefined): string[] => (stack ? ["--stack", stack] : []);

export async function selectedStack(project: string): Promise<string> {
  return (await pulumi(project, ["stack", "--show-name"])).trim();
}

export function exportState(project: string, stack: string | undefined): Promise<string> {
  return pulumi(project, ["stack", "export", ...naming(stack)], { timeout: 30_000 });
}
