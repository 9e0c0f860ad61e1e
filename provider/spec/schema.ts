import { z } from "zod";
import { isHostAddress, joinHostPort, parseAddress, splitHostPort } from "../formats/address.ts";
import { isLabelKey, isLabelValue } from "../formats/label.ts";
import { ROLES } from "../formats/roles.ts";
import { formatTaint, parseTaint } from "../formats/taint.ts";
import { suggest } from "./suggest.ts";

const PRIVATE_KEY = "PRIVATE KEY-----";

function parsed(parse: (text: string) => string | undefined, expected: string): z.ZodType<string> {
  return z
    .string({ error: `must be ${expected}` })
    .trim()
    .transform((text, context) => {
      const value = parse(text);
      const shown = text.includes(PRIVATE_KEY) ? "a private key" : `"${text}"`;
      if (value === undefined) context.addIssue({ code: "custom", message: `${shown} is not ${expected}` });
      return value ?? z.NEVER;
    });
}

export const address = parsed(
  (text) => (isHostAddress(text) ? parseAddress(text) : undefined),
  "a host's IP address, such as 10.0.2.1, with no prefix or port",
);

const endpoint = parsed((text) => {
  const bare = text.replace(/^https:\/\/|\/$/g, "");
  const parts = /^[\w.:[\]-]+$/.test(bare) ? splitHostPort(bare) : undefined;
  // URL parsing would quietly read 10.0.2 as 10.0.0.2, and 010 as octal.
  if (!parts || (/^[\d.]+(:\d+)?$/.test(bare) && !bare.startsWith(parts.host))) return undefined;
  return joinHostPort(parts.host, /:\d+$/.test(bare) ? parts.port : 6443);
}, "a host and port, such as 10.0.2.10:6443");

const hostKey = parsed(
  (text) => /(?:^|\s)((?:ssh|ecdsa|sk)-[\w@.-]+\s+AAAA[\w+/=]+)(?:\s|$)/.exec(text)?.[1]?.replace(/\s+/, " "),
  "a whole public host key, such as ssh-ed25519 AAAA…, rather than a fingerprint",
);

const taint = parsed((text) => {
  const value = parseTaint(text);
  return value && isLabelKey(value.key) && isLabelValue(value.value ?? "") ? formatTaint(value) : undefined;
}, "a taint, such as dedicated=db:NoSchedule");

const LABEL_RULE = "up to 63 letters, digits, dots, dashes and underscores, with a letter or digit at each end";

const labels = z
  .record(z.string(), z.string({ error: "must be quoted, since Pulumi turns 1.10 into 1.1" }))
  .superRefine((declared, context) => {
    for (const [key, value] of Object.entries(declared)) {
      const refuse = (message: string): void => context.addIssue({ code: "custom", path: [key], message });
      if (!isLabelKey(key)) refuse(`a label's key must be ${LABEL_RULE}, after a prefix such as example.com/ if any`);
      if (!isLabelValue(value)) refuse(`"${value}" is no label's value, which must be ${LABEL_RULE}`);
    }
  });

const word = (what: string): z.ZodType<string> =>
  parsed((text) => (/^\w[\w.@:\\$-]*$/.test(text) ? text : undefined), what);
const secret = z.string({ error: "must be text; set it with `pulumi config set --secret`" }).regex(/^[^\n]*$/);
const flag = z.union([z.boolean(), z.stringbool()], { error: "must be true or false" });

const oneOrMany = (error: string): z.ZodType<string[]> =>
  z.union([z.string().transform((one) => [one]), z.array(z.string())], { error });

/** A map that is read as a whole. The message for an unknown key is its remedy. */
function closedMap<Shape extends z.ZodRawShape>(shape: Shape, expected: string): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys.map((key) => suggest(key, Object.keys(shape))).join(" ")
        : `must be ${expected}`,
  });
}

const QUANTITY = "must be a quantity, such as 200m or 1Gi";

const quantity = z
  .union([z.string(), z.number().transform(String)], { error: QUANTITY })
  .pipe(z.string().regex(/^\d+(\.\d+)?([mkMGT]|[KMGT]i)?$/, QUANTITY))
  .optional();

export const reservation = closedMap(
  { cpu: quantity, memory: quantity, "ephemeral-storage": quantity, pid: quantity },
  "a map of cpu, memory, ephemeral-storage and pid, such as {cpu: 200m, memory: 1Gi}",
);

const host = word("a host name or address");

const loginFields = {
  host: host.optional(),
  user: word("a user name").optional(),
  port: z.coerce.number({ error: "must be a port number" }).int().min(1).max(65535).optional(),
  privateKeyPath: parsed(
    (text) => (text.includes(PRIVATE_KEY) ? undefined : text),
    "the path of a key file",
  ).optional(),
  privateKey: z
    .string()
    .refine((text) => text.includes(PRIVATE_KEY), "must be the key itself; a file goes under privateKeyPath")
    .optional(),
  privateKeyPassword: secret.optional(),
  password: secret.optional(),
  hostKey: hostKey.optional(),
  agentSocketPath: parsed((text) => /^[^"%\n]+$/.exec(text)?.[0], "the path of a socket").optional(),
  perDialTimeout: z.int({ error: "must be a number of seconds" }).min(0).optional(),
  dialErrorLimit: z.int({ error: "must be a number of attempts" }).min(-1).optional(),
};

export const jumpMap = closedMap({ ...loginFields, host }, "[USER@]HOST[:PORT], or a map with host");

const jump = z.preprocess((value) => {
  const parts = typeof value === "string" ? /^(?:(.+)@)?\[?(.+?)\]?(?::(\d+))?$/.exec(value) : undefined;
  return parts ? { user: parts[1], host: parts[2], port: parts[3] } : value;
}, jumpMap);

export const sshFields = {
  ...loginFields,
  sudoPassword: secret.optional(),
  jump: jump.optional(),
  proxy: jump.optional(),
};

export const commandFields = {
  run: z.string({ error: "must be text" }).optional(),
  local: flag.optional(),
  environment: z
    .record(z.string().regex(/^[A-Za-z_]\w*$/), z.string({ error: "must be quoted" }), {
      error: "must map names of letters, digits and underscores to text",
    })
    .optional(),
};

const PREFIX = "must be the length of the subnet's prefix, such as 24";

export const networkFields = {
  prefix: z
    .union([z.number(), z.string().transform((text) => Number(/^\s*\/?(\d+)\s*$/.exec(text)?.[1]))], { error: PREFIX })
    .pipe(z.int({ error: PREFIX }).min(1, PREFIX).max(128, PREFIX))
    .optional(),
  gateway: parsed(parseAddress, "an IP address").optional(),
  interface: parsed((text) => /^\w[\w.-]{0,14}$/.exec(text)?.[0], "an interface's name, such as eth1").optional(),
};

export const clusterNetworkFields = { ...networkFields, atNextBoot: flag.optional() };

export const nodeFields = {
  address: address.optional(),
  previousAddress: address.optional(),
  roles: z.array(z.enum(ROLES), { error: "must be a list, such as [etcd, control-plane]" }).optional(),
  state: z.enum(["present", "absent"]).optional(),
  hostKey: hostKey.optional(),
  ssh: z.unknown().optional(),
  network: z.unknown().optional(),
  labels: labels.optional(),
  taints: z.array(taint).optional(),
  ignoreDisruptionBudgets: flag.optional(),
  caKeyPaths: z.array(z.string().startsWith("/")).optional(),
  balancerFrom: z.coerce.string().optional(),
  nodeGroup: parsed((text) => /^[a-z0-9][a-z0-9.-]*$/.exec(text)?.[0], "a lower-case name").optional(),
  systemReserved: reservation.optional(),
  kubeReserved: reservation.optional(),
  before: z.unknown().optional(),
  after: z.unknown().optional(),
};

export const restoreFields = {
  file: z.string().optional(),
  host: z.string().optional(),
  run: word("the id of a run").optional(),
};

const names = (error: string): z.ZodType<string[]> =>
  oneOrMany(error).transform((lists) => lists.flatMap((list) => list.match(/[^\s,]+/g) ?? []));

const NAMESPACE = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;
const OBJECTS = "must be a list of kind/namespace/name, or of kind/name for an object outside namespaces";

export const restoreObjectsFields = {
  ...restoreFields,
  namespaces: names("must be a list of names")
    .refine((all) => all.every((one) => NAMESPACE.test(one)), "must be names of lower-case letters, digits and dashes")
    .optional(),
  objects: names(OBJECTS)
    .refine((all) => all.every((one) => /^[\w.-]+(\/[^/]+){1,2}$/.test(one)), OBJECTS)
    .optional(),
};

const MINUTES_IN: Readonly<Record<string, number>> = { m: 1, h: 60, d: 24 * 60 };
const PERIOD = "must be a time from a minute to 31 days, such as 30m, 6h or 1d";
const COUNT = "must be a number from 1 to 1000";

function minutesIn(text: string): number {
  const [, count, unit = ""] = /^\s*(\d+) ?(m|min|minutes?|h|hours?|d|days?)\s*$/.exec(text) ?? [];
  return Number(count) * (MINUTES_IN[unit.charAt(0)] ?? NaN);
}

export const backupsFields = {
  every: z
    .string({ error: PERIOD })
    .transform(minutesIn)
    .pipe(
      z
        .int({ error: PERIOD })
        .min(1, PERIOD)
        .max(31 * 24 * 60, PERIOD),
    )
    .optional(),
  keep: z
    .union([z.number(), z.string().transform(Number)], { error: COUNT })
    .pipe(z.int({ error: COUNT }).min(1, COUNT).max(1000, COUNT))
    .optional(),
  ship: z.string({ error: "must be a command" }).optional(),
};

export const inventoryFields = { file: z.string().optional(), host: z.string().optional() };

export const clusterFields = {
  ssh: z.unknown().optional(),
  network: z.unknown().optional(),
  endpoint: endpoint.optional(),
  nodes: z.record(z.string(), z.unknown(), { error: "must map node names to their settings" }).optional(),
  moved: z.record(z.string(), address).optional(),
  acceptDataLoss: z.coerce.string().optional(),
  putBack: z.string({ error: "must be the text that the preview printed" }).optional(),
  bypassWebhooks: names("must be a webhook's name, or a list of them").optional(),
  backups: z.unknown().optional(),
  restore: z.unknown().optional(),
  restoreObjects: z.unknown().optional(),
  renewCertificates: flag.optional(),
  caKeys: oneOrMany("must be a key in PEM form, or a list of them").optional(),
  backupPassphrase: secret.optional(),
  // It is usually read from RKE2's file, which ends in a line break.
  token: z.string({ error: "must be text; set it with `pulumi config set --secret`" }).trim().pipe(secret).optional(),
  rewrite: oneOrMany("must be a list of places").optional(),
  restartPods: flag.optional(),
  inventory: z.unknown().optional(),
  playbooks: z.string().optional(),
};
