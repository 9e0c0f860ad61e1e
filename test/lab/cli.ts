import { spawnSync, type SpawnSyncOptions } from "node:child_process";
import { environmentOf, prepareProject, STACK } from "../support/project.ts";
import { KINDS } from "./kinds/index.ts";
import { attachLab, startLab, stopKeptLab } from "./lab.ts";

interface Command {
  /** Its words in capitals are required. */
  usage: string;
  help: string;
  action: (...args: string[]) => unknown;
}

function interact([program, ...args]: string[], options: SpawnSyncOptions = {}) {
  process.exitCode = spawnSync(program, args, { stdio: "inherit", ...options }).status ?? 1;
}

async function status() {
  const lab = attachLab();
  for (const host of lab.hosts) console.log(host.name.padEnd(6), host.address.padEnd(15), host.isOn ? "on" : "off");
  console.log(await lab.kubectl(["get", "nodes", "-o=wide"]).catch(() => "No API server works."));
}

function shell(...command: string[]) {
  const lab = attachLab();
  prepareProject(lab.project);
  const env = { ...environmentOf(lab.project), TERM: process.env.TERM, KEY: lab.identity, PS1: "lab$ " };
  if (command.length === 0) {
    console.log(`Try: kubemend adopt root@${lab.hosts[0].address} --stack ${STACK} --identity $KEY; pulumi preview`);
  }
  const args = command.length > 0 ? ["-c", command.join(" ")] : [];
  interact(lab.command(["bash", "--norc", ...args]), { cwd: lab.project, env });
}

const host = (name: string) => attachLab().host(name);

const COMMANDS: Command[] = [
  {
    usage: "start KIND",
    help: `start a cluster: ${KINDS.map((kind) => kind.name).join(", ")}`,
    action: (kind) => startLab(kind).then((lab) => (lab.keep(), status())),
  },
  { usage: "status", help: "list the hosts and the Nodes", action: status },
  { usage: "off HOST", help: "cut the power", action: (name) => host(name).powerOff() },
  {
    usage: "on HOST [command…]",
    help: "power on; or run a command on the host",
    action: (name, ...command) =>
      command.length > 0 ? interact(host(name).command(["bash", "-c", command.join(" ")])) : host(name).powerOn(),
  },
  { usage: "readdress HOST ADDRESS", help: "reboot at another address", action: (name, to) => host(name).reboot(to) },
  { usage: "wipe HOST [address]", help: "reinstall a host", action: (name, address) => host(name).wipe(address) },
  { usage: "add HOST ADDRESS", help: "add a blank host", action: (name, at) => attachLab().addHost(name, at) },
  {
    usage: "partition HOSTS HOSTS",
    help: "stop traffic between two groups, such as m1 and m2,m3",
    action: (group, others) => attachLab().partition(group.split(","), others.split(",")),
  },
  { usage: "heal", help: "end all partitions", action: () => attachLab().heal() },
  { usage: "shell [command…]", help: "open a Pulumi project from which the hosts can be reached", action: shell },
  { usage: "stop", help: "remove the lab", action: stopKeptLab },
];

const [name, ...args] = process.argv.slice(2);
const command = COMMANDS.find(({ usage }) => usage.split(" ")[0] === name);
try {
  if (!command || args.length < (command.usage.match(/[A-Z]+/g)?.length ?? 0)) {
    const table = COMMANDS.map(({ usage, help }) => `  ${usage.padEnd(24)}${help}`);
    throw new Error(["usage: npm run lab -- COMMAND", ...table].join("\n"));
  }
  await command.action(...args);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
