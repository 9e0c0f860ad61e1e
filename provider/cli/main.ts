#!/usr/bin/env node
import { constants } from "node:os";
import { Command, CommanderError, Option } from "commander";
import { closest } from "fastest-levenshtein";
import { messageOf, RepairError } from "../problem.ts";
import { printable } from "../report/printable.ts";
import { assertPlatform } from "../spec/platform.ts";
import { isNear } from "../spec/suggest.ts";
import type { CheckOptions } from "./check/check.ts";
import type { InspectOptions } from "./inspect/inspect.ts";
import { VERSION } from "./package.ts";

interface Options {
  readonly stack?: string;
  readonly output?: string;
  readonly json?: boolean;
  readonly yes?: boolean;
}

const program = new Command("kubemend")
  .description("kubemend repairs Kubernetes clusters through `pulumi preview` and `pulumi up`.")
  .version(VERSION)
  .commandsGroup("These commands change no host:")
  .helpCommand(true)
  .configureOutput({ outputError: (text, write) => write(printable(text).replace(/^error:/, "kubemend:")) })
  .hook("preAction", () => assertPlatform())
  .exitOverride();

const stackOption = (): Option => new Option("-s, --stack <name>", "the stack, if not the selected one");

/** Each command is loaded when it is asked for, so that help comes at once. */
function exiting<Args extends unknown[]>(run: (...args: Args) => Promise<number>): (...args: Args) => Promise<void> {
  return async (...args) => void (process.exitCode = await run(...args));
}

program
  .command("check")
  .description(
    "Say what is wrong with a cluster, and how to repair it. The exit code is 0 if it is healthy, 1 if not, and 2 if that cannot be told.",
  )
  .argument("[hosts...]", "each as [USER@]HOST; with the API down, give every host")
  .option("-i, --identity <file>", "a private key")
  .option("--accept-host-keys", "trust the hosts' keys without asking")
  .option("--json", "print it for scripts")
  .option("--save <file>", "also write what was observed, without secrets")
  .addOption(new Option("--load <file>", "diagnose a saved file in place of hosts").conflicts("save"))
  .action(
    exiting(async (hosts: string[], options: CheckOptions) => (await import("./check/check.ts")).check(hosts, options)),
  );

program
  .command("init")
  .description("Make a Pulumi project in this folder.")
  .action(exiting(async () => (await import("./init.ts")).init(process.cwd())));

program
  .command("adopt")
  .description(
    "Read a cluster, and write or update its stack file. A folder without a project gets one. With the API down, give every host.",
  )
  .argument("[hosts...]", "each as [USER@]HOST")
  .requiredOption("-s, --stack <name>", "the stack to write")
  .option("-i, --identity <file>", "a private key")
  .option("--accept-host-keys", "trust the hosts' keys without asking")
  .option(
    "--from <path>",
    "take the hosts and logins from KubeKey's config-sample.yaml, or an Ansible inventory or its folder",
  )
  .action(
    exiting(
      async (
        hosts: string[],
        options: { stack: string; identity?: string; from?: string; acceptHostKeys?: boolean },
      ) => {
        if (hosts.length === 0 && !options.from)
          throw new RepairError("adopt needs at least one host, or --from FILE.");
        return (await import("./adopt/adopt.ts")).adopt(hosts, options);
      },
    ),
  );

program
  .command("status")
  .description(
    "Show the nodes, etcd's members, the certificates and what is wrong. The exit code is 0 only for a healthy cluster.",
  )
  .addOption(stackOption())
  .option("--json", "print it for scripts")
  .action(
    exiting(async ({ stack, json = false }: Options) => (await import("./status/status.ts")).status(stack, json)),
  );

program
  .command("report")
  .description("Write the plan as Markdown for a change ticket. It holds no text from the hosts' files.")
  .addOption(stackOption())
  .option("-o, --output <file>", "where to write it")
  .action(exiting(async ({ stack, output }: Options) => (await import("./report.ts")).report(stack, output)));

program
  .command("find")
  .description("List the files, certificates and objects that hold an IP address. The exit code is 1 if none does.")
  .argument("<address>")
  .addOption(stackOption())
  .action(exiting(async (address: string, { stack }: Options) => (await import("./find.ts")).find(address, stack)));

program
  .command("backup")
  .description("Save a verified etcd snapshot and the PKI to this machine, encrypted.")
  .addOption(stackOption())
  .option("-o, --output <file>", "where to write it")
  .action(exiting(async ({ stack, output }: Options) => (await import("./backup.ts")).backup(stack, output)));

program
  .command("backups")
  .description("List the backups of etcd, and the runs with what each has saved on the hosts.")
  .addOption(stackOption())
  .action(exiting(async ({ stack }: Options) => (await import("./backups.ts")).backups(stack)));

program
  .command("inspect")
  .description("Verify a backup or an etcd snapshot, and show what is in it.")
  .argument("[file]", "on this machine, or with --host on that node")
  .addOption(stackOption())
  .option("--host <node>", "the node that has the file")
  .addOption(new Option("--run <id>", "in place of a file, the backup of that run").conflicts("host"))
  .option("--extract <folder>", "also write a plain etcd snapshot and the PKI there")
  .action(
    exiting(async (file: string | undefined, options: InspectOptions) =>
      (await import("./inspect/inspect.ts")).inspectBackup(file, options),
    ),
  );

program
  .commandsGroup("This one does:")
  .command("rollback")
  .description("Show the files and objects that the last repair changed, ask, and put them back.")
  .addOption(stackOption())
  .option("-y, --yes", "do not ask")
  .action(exiting(async ({ stack, yes = false }: Options) => (await import("./rollback.ts")).rollback(stack, yes)));

const PULUMI_COMMANDS = ["preview", "up", "destroy", "refresh"];

program.on("command:*", ([name = ""]: string[]) => {
  const guess = closest(name.toLowerCase(), [...program.commands.map((command) => command.name()), ...PULUMI_COMMANDS]);
  const meant = `${PULUMI_COMMANDS.includes(guess) ? "pulumi" : "kubemend"} ${guess}`;
  const hint = isNear(name, guess, guess.length / 2)
    ? ` Did you mean \`${meant}\`?`
    : `\n\n${program.helpInformation()}`;
  throw new RepairError(`there is no command "${name}".${hint}`);
});

// An exit, unlike death by a signal, runs the handlers that remove temporary files.
for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"] as const)
  process.on(signal, () => process.exit(128 + constants.signals[signal]));

await program.parseAsync().catch((error: unknown) => {
  // Commander has printed its own errors, and the help.
  if (!(error instanceof CommanderError)) console.error(`kubemend: ${printable(messageOf(error))}`);
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
});
