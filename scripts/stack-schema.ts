// The JSON Schema of a stack file: its shapes come from the parser, and its descriptions from the public types.
import { join } from "node:path";
import ts from "typescript";
import { z } from "zod";
import * as fields from "../provider/spec/schema.ts";

export const SCHEMA_FILE = join(import.meta.dirname, "../stacks/kubemend.schema.json");
const ARGS_FILE = join(import.meta.dirname, "../provider/pulumi/args.ts");

type Shape = Record<string, z.ZodType>;

/** By interface and key, the doc comment in args.ts. */
function readDescriptions(): Map<string, Record<string, string>> {
  const program = ts.createProgram([ARGS_FILE], { noResolve: true, noLib: true, types: [] });
  const checker = program.getTypeChecker();
  const interfaces = program.getSourceFile(ARGS_FILE)?.statements.filter(ts.isInterfaceDeclaration) ?? [];
  const entryOf = (key: ts.Symbol): [string, string] => [
    key.name,
    ts.displayPartsToString(key.getDocumentationComment(checker)),
  ];
  return new Map(
    interfaces.map((one) => [
      one.name.text,
      Object.fromEntries(checker.getTypeAtLocation(one).getProperties().map(entryOf)),
    ]),
  );
}

function configSchema(): z.ZodType {
  const descriptions = readDescriptions();

  /** `nested` are the maps that the parser reads key by key. */
  const described = (type: string, shape: Shape, nested: Shape = {}): Shape => {
    const texts = descriptions.get(type) ?? {};
    const [read, typed] = [shape, texts].map((one) => Object.keys(one).sort().join(", "));
    if (read !== typed) throw new Error(`${type} has the keys ${typed}, but the parser reads ${read}.`);
    return Object.fromEntries(
      Object.entries(shape).map(([key, field]) => [key, (nested[key]?.optional() ?? field).describe(texts[key] ?? "")]),
    );
  };
  const map = (type: string, shape: Shape, nested?: Shape): z.ZodType =>
    z.strictObject(described(type, shape, nested)).meta({ id: type });
  const textOr = (full: z.ZodType): z.ZodType => z.union([z.string(), full]);

  const jump = textOr(map("JumpArgs", fields.jumpMap.shape));
  const ssh = map("SshArgs", fields.sshFields, { jump, proxy: jump });
  const command = textOr(map("CommandArgs", fields.commandFields));
  const reserved = map("ReservationArgs", fields.reservation.shape);
  const node = map("NodeArgs", fields.nodeFields, {
    ssh,
    network: map("NetworkArgs", fields.networkFields),
    before: command,
    after: command,
    systemReserved: reserved,
    kubeReserved: reserved,
  });
  const cluster = described("ClusterArgs", fields.clusterFields, {
    ssh,
    nodes: z.record(z.string(), node),
    network: map("ClusterNetworkArgs", fields.clusterNetworkFields),
    restore: textOr(map("RestoreArgs", fields.restoreFields)),
    restoreObjects: map("RestoreObjectsArgs", fields.restoreObjectsFields),
    backups: z.union([z.literal(false), map("BackupsArgs", fields.backupsFields)]),
    inventory: textOr(map("InventoryArgs", fields.inventoryFields)),
  });
  const keys = Object.entries(cluster).map(([key, field]) => [`kubemend:${key}`, field] as const);
  return z.strictObject(Object.fromEntries(keys)).meta({ patternProperties: { "^(?!kubemend:)": {} } });
}

const TEXT = {
  anyOf: [
    { type: "string" },
    {
      description: "A secret, as `pulumi config set --secret` writes it.",
      type: "object",
      properties: { secure: { type: "string" } },
      required: ["secure"],
      additionalProperties: false,
    },
  ],
};

/** Any free text may be encrypted. */
function allowSecrets(key: string, value: Record<string, unknown> | null): unknown {
  if (value?.type !== "string" || value.enum || key === "propertyNames") return value;
  // Editors ignore what stands beside a $ref.
  const text = { $ref: "#/definitions/Text" };
  return value.description ? { description: value.description, allOf: [text] } : text;
}

export function stackSchema(): object {
  const file = z.looseObject({ config: configSchema().optional() }).meta({ title: "A kubemend stack file" });
  const plain = z.toJSONSchema(file, { io: "input", target: "draft-7" });
  const schema = JSON.parse(JSON.stringify(plain, allowSecrets)) as { definitions: object };
  return { ...schema, definitions: { ...schema.definitions, Text: TEXT } };
}
