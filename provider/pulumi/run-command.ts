// The program that a node's Command starts. Its order comes on standard input, where no process list shows it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { Connection } from "../clients/ssh.ts";
import { type Script, sh } from "../formats/shell.ts";
import { messageOf, RepairError } from "../problem.ts";
import type { NodeCommand } from "../spec/commands.ts";
import { findProject } from "../spec/project.ts";
import type { CommandOrder } from "./inputs.ts";

function scriptOf({ node, address, previousAddress }: CommandOrder, { run, environment }: NodeCommand): Script {
  const ours = { KUBEMEND_NODE: node, KUBEMEND_ADDRESS: address, KUBEMEND_PREVIOUS_ADDRESS: previousAddress };
  const settings = Object.entries({ ...ours, ...environment }).map(([name, value]) => `${name}=${value}`);
  return sh`export ${settings}; eval ${run} </dev/null 2>&1`;
}

async function runHere(script: Script): Promise<void> {
  const shell = spawn("sh", ["-e"], { cwd: findProject(), stdio: ["pipe", "inherit", "inherit"] });
  shell.stdin.end(script.source);
  const [code, signal] = (await once(shell, "close")) as [number | null, string | null];
  if (code !== 0) throw new RepairError(`it ended with ${signal ?? `exit code ${code}`}`);
}

/** A host that has yet to move is at its previous address, where only a pinned key proves who answers. */
function logIn({ node, address, previousAddress, login, passwords }: CommandOrder): Promise<Connection> {
  const at = (host: string): Promise<Connection> =>
    Connection.open(node, { login: { ...login, host: login.host ?? host }, passwords, project: findProject() });
  return previousAddress && login.hostKey ? at(address).catch(() => at(previousAddress)) : at(address);
}

async function runOnHost(order: CommandOrder, script: Script): Promise<void> {
  const connection = await logIn(order);
  try {
    for await (const chunk of connection.read(script)) process.stdout.write(chunk);
  } finally {
    connection.close();
  }
}

const order = (await json(process.stdin)) as CommandOrder;
const { node, moment, command } = order;
try {
  if (command) await (command.local ? runHere(scriptOf(order, command)) : runOnHost(order, scriptOf(order, command)));
} catch (error) {
  const cause = messageOf(error).replace(`${node}: `, "").replace(/\.$/, "");
  console.error(`${node}: its ${moment} command failed (${cause}). Mend it and run \`pulumi up\` again.`);
  process.exitCode = 1;
}
