import { homedir } from "node:os";
import { resolve } from "node:path";
import { present, unique } from "../collections.ts";
import { MOST_NODES } from "../limits.ts";
import type { Problem } from "../problem.ts";
import { parseBackups, parseRestore, parseRestoreObjects } from "./backups.ts";
import { HOOK_PHASES, type NodeCommands, parseCommand } from "./commands.ts";
import { readSsh, splitSecrets, type SshSettings } from "./login.ts";
import { parseNodeNetwork, parseSharedNetwork, type SharedNetwork, unusedNetwork } from "./network.ts";
import { readFields } from "./read-fields.ts";
import { address, clusterFields, inventoryFields, nodeFields } from "./schema.ts";
import type { Credentials, NodeSpec, Passwords, Spec } from "./spec.ts";
import { isNear } from "./suggest.ts";

export interface Declaration {
  readonly spec: Spec;
  readonly credentials: Credentials;
  /** By node. */
  readonly commands: Readonly<Record<string, NodeCommands>>;
  /** Mistakes in the input. The spec holds what was usable, so that the hosts can be checked in the same pass. */
  readonly problems: readonly Problem[];
}

const NAME = /^[A-Za-z0-9]([\w.-]{0,251}[A-Za-z0-9])?$/;

/** A path from the stack file as a path on this machine. `project` is the folder of Pulumi.yaml. */
export function localPath(project: string, path: string): string {
  return resolve(project, path.replace(/^~(?=\/|$)/, homedir()));
}

function parseNode(
  name: string,
  input: unknown,
  shared: SshSettings,
  network: SharedNetwork,
  problems: Problem[],
): { node: NodeSpec; passwords: Passwords; commands: NodeCommands } {
  const known = problems.length;
  const fields = readFields(nodeFields, input, { prefix: "", node: name }, problems);
  const own = readSsh(fields.ssh, { prefix: "ssh.", node: name }, problems);
  const { login, passwords } = splitSecrets({ ...shared, ...own });
  const absent = fields.state === "absent";
  if (!NAME.test(name)) {
    problems.push({ node: name, found: "this is not a valid name.", remedy: "Use letters, digits, dots and dashes." });
  }
  if (!fields.address && !absent && problems.length === known) {
    problems.push({ node: name, found: "it has no address.", remedy: "Give its address, or `state: absent`." });
  }
  const [before, after] = HOOK_PHASES.map((moment) =>
    parseCommand(name, moment, fields[moment], Boolean(fields.address) || !absent, problems),
  );
  return {
    passwords,
    commands: { before, after },
    node: {
      name,
      address: fields.address ?? "",
      previousAddress: fields.previousAddress,
      roles: absent ? [] : unique(fields.roles ?? []),
      absent,
      login: { ...login, hostKey: fields.hostKey ?? login.hostKey },
      labels: fields.labels ?? {},
      taints: fields.taints ?? [],
      ignoreDisruptionBudgets: fields.ignoreDisruptionBudgets ?? false,
      caKeyPaths: fields.caKeyPaths ?? [],
      network: parseNodeNetwork(name, fields.network, network, problems),
      balancerFrom: fields.balancerFrom,
      nodeGroup: fields.nodeGroup,
      systemReserved: fields.systemReserved,
      kubeReserved: fields.kubeReserved,
      awaitsCommand: before && true,
    },
  };
}

function duplicateAddresses(nodes: readonly NodeSpec[]): Problem[] {
  const placed = nodes.filter((node) => !node.absent && node.address);
  return [...Map.groupBy(placed, (node) => node.address)]
    .filter(([, holders]) => holders.length > 1)
    .map(([shared, holders]) => ({
      node: holders.map((node) => node.name).join(", "),
      found: `the same address, ${shared}, is declared for each.`,
      remedy: "Give every node its own.",
    }));
}

function parseMoved(moved: Record<string, string>, problems: Problem[]): Record<string, string> {
  const pairs = Object.entries(moved).map(([old, next]) => {
    const from = address.safeParse(old).data;
    if (!from) problems.push({ found: `kubemend:moved: "${old}" is not an IP address.`, remedy: "Write OLD: NEW." });
    return from && from !== next ? ([from, next] as const) : undefined;
  });
  return Object.fromEntries(present(pairs));
}

function parseInventory(input: unknown, nodes: readonly NodeSpec[], problems: Problem[]): Spec["inventory"] {
  if (input === undefined) return undefined;
  const { file, host } = readFields(
    inventoryFields,
    input,
    { prefix: "kubemend:inventory.", shortFor: "file" },
    problems,
  );
  const isListed = nodes.some(({ name, absent }) => name === host && !absent);
  if (file && (!host || (isListed && file.startsWith("/")))) return { file, host };
  problems.push({
    found: "kubemend:inventory must name a file on this machine, or a listed host and a full path on it.",
    remedy: "Write PATH, or {host: NODE, file: /PATH}.",
  });
  return undefined;
}

/** Validates the `kubemend:` settings, and splits the credentials from the rest at once. */
export function parseDeclaration(input: unknown): Declaration {
  const problems: Problem[] = [];
  const fields = readFields(clusterFields, input, { prefix: "kubemend:" }, problems);
  const shared = readSsh(fields.ssh, { prefix: "kubemend:ssh." }, problems);
  const network = parseSharedNetwork(fields.network, problems);
  const parsed = Object.entries(fields.nodes ?? {})
    .sort(([left], [right]) => left.localeCompare(right, "en", { numeric: true }))
    .map(([name, node]) => parseNode(name, node, shared, network, problems));
  if (parsed.length > MOST_NODES) {
    problems.push({
      found: `kubemend:nodes lists ${parsed.length} nodes, and the limit is ${MOST_NODES}.`,
      remedy: "Leave out workers that need no repair.",
    });
  }
  // Beyond the limit no host is tried, so the refusal comes at once.
  const nodes = parsed.length > MOST_NODES ? [] : parsed.map(({ node }) => node);
  problems.push(...duplicateAddresses(nodes));
  if (fields.network) problems.push(...unusedNetwork(nodes, problems));
  if (parsed.length === 0) {
    problems.push({ found: "kubemend:nodes lists no node.", remedy: "Run `kubemend adopt HOST --stack NAME`." });
  }
  const { backups, shipCommand } = parseBackups(fields.backups, problems);
  return {
    problems,
    spec: {
      nodes,
      endpoint: fields.endpoint,
      moved: parseMoved(fields.moved ?? {}, problems),
      acceptDataLoss: fields.acceptDataLoss,
      putBack: fields.putBack,
      bypassWebhooks: fields.bypassWebhooks ?? [],
      backups,
      restore: parseRestore(fields.restore, problems),
      restoreObjects: parseRestoreObjects(fields.restoreObjects, problems),
      renewCertificates: fields.renewCertificates ?? false,
      rewrite: fields.rewrite ?? [],
      restartPods: fields.restartPods ?? false,
      networkAtNextBoot: network.atNextBoot,
      inventory: parseInventory(fields.inventory, nodes, problems),
      playbooks: fields.playbooks,
      hasToken: fields.token ? true : undefined,
    },
    commands: Object.fromEntries(parsed.map(({ node, commands }) => [node.name, commands])),
    credentials: {
      passwords: Object.fromEntries(parsed.map(({ node, passwords }) => [node.name, passwords])),
      caKeys: fields.caKeys ?? [],
      backupPassphrase: fields.backupPassphrase,
      token: fields.token,
      shipCommand,
    },
  };
}

/** The `kubemend:` keys of a stack's configuration. Pulumi hands maps and lists over as JSON text. */
export function settingsFromConfig(config: Readonly<Record<string, string>>): Record<string, unknown> {
  const read = (key: string, value: string): unknown => {
    try {
      return !["backupPassphrase", "token"].includes(key) && /^[[{]/.test(value) ? JSON.parse(value) : value;
    } catch {
      return value;
    }
  };
  const ours = Object.entries(config).flatMap(([key, value]) => {
    const [, namespace = "", name = ""] = /^([^:]*):(.*)/.exec(key) ?? [];
    if (namespace === "kubemend") return [[name, read(name, value)] as const];
    // Kept whole, so that it is reported. A project may well be called kubemend2, and have keys of its own.
    const isMisspelt = isNear(namespace, "kubemend", 2) && !namespace.includes("kubemend") && name in clusterFields;
    return isMisspelt ? [[key, value] as const] : [];
  });
  return Object.fromEntries(ours);
}
