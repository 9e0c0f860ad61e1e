import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { parseDeclaration, settingsFromConfig } from "../../../provider/spec/parse.ts";
import { SCHEMA_FILE, stackSchema } from "../../../scripts/stack-schema.ts";

const schema = JSON.parse(readFileSync(SCHEMA_FILE, "utf8"));
const validate = new Ajv({ allowUnionTypes: true }).compile(schema);
const errorsIn = (stack) => (validate(stack) ? [] : validate.errors);

/** As Pulumi hands a stack's configuration over. */
const asText = (config) =>
  Object.fromEntries(
    Object.entries(config).map(([key, value]) => [key, typeof value === "object" ? JSON.stringify(value) : `${value}`]),
  );

test("the schema is what `npm run schema` writes", { timeout: 60_000 }, () => {
  expect(schema).toEqual(stackSchema());
});

test("every key has a description", () => {
  const maps = [schema.properties.config, ...Object.values(schema.definitions)].filter(({ properties }) => properties);
  const keys = maps.flatMap(({ properties }) => Object.entries(properties));
  expect(keys.length).toBeGreaterThan(50);
  expect(keys.filter(([, { description }]) => !description)).toEqual([]);
});

test.each(["kubeadm", "kubekey", "kubeasz", "rke2", "okd"])(
  "the example for %s suits the parser and the schema",
  (name) => {
    const stack = parse(readFileSync(`stacks/example.${name}.yaml`, "utf8"));
    const { spec, problems } = parseDeclaration(settingsFromConfig(asText(stack.config)));
    expect(problems).toEqual([]);
    expect(spec.nodes.map((node) => node.name).sort()).toEqual(Object.keys(stack.config["kubemend:nodes"]).sort());
    expect(errorsIn(stack)).toEqual([]);
  },
);

test("the schema accepts secrets, Pulumi's own keys and other projects'", () => {
  const secret = { secure: "v1:abc" };
  const config = {
    "aws:region": "eu-west-1",
    "kubemend:caKeys": secret,
    "kubemend:ssh": { password: secret, jump: { host: "gate", password: secret } },
    "kubemend:nodes": { a: { before: secret, after: { run: "true", environment: { TOKEN: secret } } } },
  };
  expect(errorsIn({ encryptionsalt: "v1:abc", config })).toEqual([]);
});

test.each([
  { "kubemend:endpiont": "10.0.1.1" },
  { "kubemend:nodes": { a: { adress: "10.0.1.1" } } },
  { "kubemend:nodes": { a: { roles: ["master"] } } },
  { "kubemend:nodes": { a: { labels: { version: 1.1 } } } },
  { "kubemend:ssh": { jump: { user: "ops" } } },
])("the schema rejects %j", (config) => {
  expect(errorsIn({ config })).not.toEqual([]);
});
