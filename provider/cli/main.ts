#!/usr/bin/env node
import { constants } from "node:os";
import { parseArgs } from "node:util";
import { closest } from "fastest-levenshtein";
import { messageOf, RepairError } from "../problem.ts";
import { printable } from "../report/printable.ts";
import { isNear } from "../spec/suggest.ts";

const USAGE = `kubemend repairs Kubernetes clusters through \`pulumi preview\` and \`pulumi up\`. These commands change no host:

  kubemend init
      Make a Pulumi project in this folder.
  kubemend adopt [USER@]HOST... --stack NAME [--identity FILE] [--accept-host-keys] [--from FILE]
      Read a cluster, and write or update its stack file. With the API down, give every host.
      --from takes the hosts and logins from KubeKey's config-sample.yaml or an Ansible inventory.
  kubemend status [--stack NAME] [--json]
      Show the nodes, etcd's members, the certificates and what is wrong. The exit code is 0 only for a healthy cluster.
  kubemend report [--stack NAME] [--output FILE]
      Write the plan as Markdown for a change ticket. It holds no text from the hosts' files.
  kubemend find ADDRESS [--stack NAME]
      List the files, certificates and objects that hold an IP address. The exit code is 1 if none does.
  kubemend backup [--stack NAME] [--output FILE]
      Save a verified etcd snapshot and the PKI to this machine, encrypted.
  kubemend backups [--stack NAME]
      List the runs, and what each has saved on the hosts.

This one does:

  kubemend rollback [--stack NAME] [--yes]
      Show the files and objects that the last repair changed, ask, and put them back.`;

const stack = { type: "string", short: "s" } as const;
const output = { type: "string", short: "o" } as const;

// Each command is loaded when it is asked for, so that help comes at once.
const COMMANDS: Record<string, (args: string[]) => Promise<number>> = {
  async init(args) {
    parseArgs({ args });
    return (await import("./init.ts")).init(process.cwd());
  },
  async adopt(args) {
    const options = {
      stack,
      identity: { type: "string", short: "i" },
      from: { type: "string" },
      "accept-host-keys": { type: "boolean" },
    } as const;
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    if (!values.stack || (positionals.length === 0 && !values.from))
      throw new RepairError("adopt needs at least one host or --from FILE, and --stack NAME.");
    const { adopt } = await import("./adopt/adopt.ts");
    return adopt(positionals, {
      stack: values.stack,
      identity: values.identity,
      from: values.from,
      acceptHostKeys: values["accept-host-keys"],
    });
  },
  async status(args) {
    const { values } = parseArgs({ args, options: { stack, json: { type: "boolean" } } });
    return (await import("./status/status.ts")).status(values.stack, values.json ?? false);
  },
  async report(args) {
    const { values } = parseArgs({ args, options: { stack, output } });
    return (await import("./report.ts")).report(values.stack, values.output);
  },
  async find(args) {
    const { values, positionals } = parseArgs({ args, options: { stack }, allowPositionals: true });
    const [address, ...more] = positionals;
    if (!address || more.length > 0) throw new RepairError("find needs one IP address.");
    return (await import("./find.ts")).find(address, values.stack);
  },
  async backups(args) {
    const { values } = parseArgs({ args, options: { stack } });
    return (await import("./backups.ts")).backups(values.stack);
  },
  async rollback(args) {
    const { values } = parseArgs({ args, options: { stack, yes: { type: "boolean", short: "y" } } });
    return (await import("./rollback.ts")).rollback(values.stack, values.yes ?? false);
  },
  async backup(args) {
    const { values } = parseArgs({ args, options: { stack, output } });
    return (await import("./backup.ts")).backup(values.stack, values.output);
  },
};

const PULUMI_COMMANDS = ["preview", "up", "destroy", "refresh"];

function describeUnknown(name: string): string {
  const guess = closest(name.toLowerCase(), [...Object.keys(COMMANDS), ...PULUMI_COMMANDS]);
  const program = PULUMI_COMMANDS.includes(guess) ? "pulumi" : "kubemend";
  return `there is no command "${name}".${isNear(name, guess, guess.length / 2) ? ` Did you mean \`${program} ${guess}\`?` : `\n\n${USAGE}`}`;
}

async function main([name = "", ...args]: string[]): Promise<number> {
  if ([name, ...args].some((word) => word === "--help" || word === "-h") || name === "help") {
    console.log(USAGE);
    return 0;
  }
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!command) throw new RepairError(name ? describeUnknown(name) : `give a command.\n\n${USAGE}`);
  return command(args);
}

// An exit, unlike death by a signal, runs the handlers that remove temporary files.
for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"] as const)
  process.on(signal, () => process.exit(128 + constants.signals[signal]));

process.exitCode = await main(process.argv.slice(2)).catch((error: unknown) => {
  console.error(`kubemend: ${printable(messageOf(error))}`);
  return 2;
});
