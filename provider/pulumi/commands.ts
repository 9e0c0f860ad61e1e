import type * as command from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { isDue } from "../plan/commands.ts";
import type { HookPhase } from "../spec/commands.ts";
import type { CommandOrder } from "./inputs.ts";
import { loadOptional } from "./optional-package.ts";
import type { Repair } from "./outputs.ts";
import type { Preview } from "./preview.ts";
import { CommandTrigger } from "./run-resources.ts";

/** The plugin's own SSH client knows neither ~/.ssh/config nor sudo, so it starts ours. This text is in users' state. */
const RUN = `node -e 'import("kubemend/command")'`;
const NOTHING = "true";

interface Slot {
  readonly cluster: string;
  readonly node: string;
  readonly moment: HookPhase;
}

export function loadCommandPackage(): typeof command {
  return loadOptional("@pulumi/command", "A node's before or after command") as typeof command;
}

const withoutSteps = (repair?: Repair): Repair | undefined => repair && { ...repair, steps: undefined };

function orderOf(preview: Preview, { node, moment }: Slot, previousAddress: string): CommandOrder {
  const { address = "", login = {} } = preview.spec.nodes.find(({ name }) => name === node) ?? {};
  const passwords = preview.credentials.passwords[node] ?? {};
  return { node, moment, address, previousAddress, login, passwords, command: preview.commands[node]?.[moment] };
}

/**
 * A Command runs when it is created, and its inputs must not change once the node has no steps.
 * So it is replaced whenever its trigger fires, and takes all that depends on the plan from that trigger's state.
 */
export function declareCommand(
  name: string,
  slot: Slot,
  preview: pulumi.Output<Preview>,
  options: pulumi.CustomResourceOptions,
): pulumi.Resource {
  const { cluster, node, moment } = slot;
  const { local } = loadCommandPackage();
  const trigger = new CommandTrigger(
    name,
    {
      cluster,
      node,
      repair: preview.apply((found) =>
        isDue(found, node, moment) ? withoutSteps(found.repairs.RepairPlan) : undefined,
      ),
      lastRun: preview.lastRun,
      previousAddress: preview.apply(({ formerAddresses }) => formerAddresses[node] ?? ""),
    },
    { parent: options.parent },
  );
  const order = pulumi.all([preview, trigger.previousAddress]).apply(([found, from]) => orderOf(found, slot, from));
  return new local.Command(
    name,
    {
      triggers: [trigger.firing],
      create: trigger.firing.apply((firing) => (firing ? RUN : NOTHING)),
      update: NOTHING,
      stdin: pulumi.secret(pulumi.jsonStringify(order)),
      addPreviousOutputInEnv: false,
    },
    { ...options, replaceOnChanges: ["triggers"], additionalSecretOutputs: ["stdin", "stdout", "stderr"] },
  );
}
