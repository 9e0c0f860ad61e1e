import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  dropFlag,
  etcdFlagsFromEnvironment,
  hasFlag,
  parseFlags,
  setFlag,
  setKey,
} from "../../../provider/formats/flags.ts";
import { readStaticPod } from "../../../provider/formats/static-pod.ts";
import { readYaml } from "../../../provider/formats/text.ts";
import { readUnit } from "../../../provider/formats/unit.ts";
import { comment, forAll, oneOf, quote, some, style } from "../support/arbitraries.ts";

const NAMES = ["name", "name-suffix", "peer-name", "node-ip", "initial-cluster"];
const VALUES = ["m1", "10.0.1.1", "a=https://[fd00::1]:2380,b=https://10.0.1.2:2380", "/etc/a.pem", "k=v"];

const variable = (name) => `ETCD_${name.toUpperCase().replaceAll("-", "_")}`;
const each = (flags, write, separator = "") =>
  Object.entries(flags)
    .map(([name, value]) => write(name, value))
    .join(separator);
const pod = (command) =>
  `kind: Pod\nmetadata: {name: etcd}\nspec:\n  containers:\n  - image: etcd\n    # - --name=unused\n    command:${command}`;
const ofPod = (text) => parseFlags(readStaticPod(text).command);
const ofUnit = (units, files = []) => {
  const { command, environment } = readUnit(units, files);
  return { ...etcdFlagsFromEnvironment(environment), ...parseFlags(command) };
};
const asUnit = (write) => ({ write, read: (text) => ofUnit([text]) });
const asEnvironment = (write) => ({ write, read: (text) => ofUnit(["ExecStart=/bin/etcd $OWN_ARGS\n"], [text]) });
const joined = (name, value) => `--${name}=${value}`;

/** Each way of keeping flags, with the reader that kubemend uses for it. */
const KINDS = Object.entries({
  "a manifest": {
    read: ofPod,
    write: (flags, q) => pod(`\n    - etcd\n${each(flags, (name, value) => `    - ${q}${joined(name, value)}${q}\n`)}`),
  },
  "a manifest with values as items of their own": {
    read: ofPod,
    write: (flags, q) =>
      pod(`\n    - etcd\n${each(flags, (name, value) => `    - ${q}--${name}${q}\n    - ${q}${value}${q}\n`)}`),
  },
  "a manifest with a list on one line": {
    read: ofPod,
    write: (flags, q) =>
      pod(` [etcd, ${each(flags, (name, value) => `${q || '"'}${joined(name, value)}${q || '"'}`, ", ")}]\n`),
  },
  "a manifest in JSON": {
    read: ofPod,
    write: (flags) => {
      const containers = [{ command: ["etcd", ...Object.entries(flags).map(([name, value]) => joined(name, value))] }];
      return `${JSON.stringify({ kind: "Pod", metadata: { name: "etcd" }, spec: { containers } }, null, 2)}\n`;
    },
  },
  "a unit": asUnit(
    (flags, q) =>
      `[Service]\n; --name=unused\nExecStart=/bin/etcd ${each(flags, (name, value) => `--${name} ${q}${value}${q}`, " ")}\nUser=etcd\n`,
  ),
  "a unit with continued lines": asUnit(
    (flags, q) =>
      `[Service]\nExecStart=/bin/etcd${q ? " " : ""}\\\n${each(flags, (name, value) => `  --${name}=${q}${value}${q}`, " \\\n")}\nUser=etcd\n`,
  ),
  "a unit with variables": asUnit(
    (flags, q) =>
      `[Service]\n${each(flags, (name, value) => `Environment=${q}${variable(name)}=${value}${q}\n`)}ExecStart=/bin/etcd\n`,
  ),
  "etcd's environment file": asEnvironment(
    (flags, q) => `#ETCD_NAME=unused\n${each(flags, (name, value) => `${variable(name)}=${q}${value}${q}\n`)}TZ=UTC\n`,
  ),
  "a variable of arguments": asEnvironment(
    (flags, q) => `OWN_ARGS=${q || '"'}${each(flags, joined, " ")}${q || '"'}\nTZ="UTC"\n`,
  ),
  "a variable of arguments on continued lines": asEnvironment(
    (flags) => `OWN_ARGS="${each(flags, joined, " \\\n  ")}"\nTZ="UTC"\n`,
  ),
});

const flags = fc
  .tuple(some(NAMES, 2), fc.array(oneOf(...VALUES), { minLength: NAMES.length }))
  .map(([names, values]) => Object.fromEntries(names.map((name, index) => [name, values[index]])));
const cases = { flags, name: oneOf(...NAMES), value: oneOf(...VALUES), quote, style };

test.each(KINDS)("in %s, a flag that is set reads back, and nothing else changes", (_, { read, write }) =>
  forAll(cases, ({ flags, name, value, quote, style }) => {
    const text = style(write(flags, quote));
    const edited = setFlag(text, name, value);
    expect(hasFlag(text, name)).toBe(name in flags);
    expect(read(edited)).toEqual({ ...flags, [name]: value });
    expect(setFlag(edited, name, value)).toBe(edited);
    if (name in flags) expect(edited).toBe(style(write({ ...flags, [name]: value }, quote)));
    else expect(dropFlag(edited, name).trimEnd()).toBe(text.trimEnd());
  }),
);

test.each(KINDS)("in %s, a flag that is dropped is gone, and the others stay", (_, { read, write }) =>
  forAll(cases, ({ flags, name, quote, style }) => {
    const text = style(write(flags, quote));
    const edited = dropFlag(text, name);
    expect(read(edited)).toEqual({ ...flags, [name]: undefined });
    expect(edited.includes("unused")).toBe(text.includes("unused"));
    if (!(name in flags)) expect(edited).toBe(text);
  }),
);

test("a key or a container's variable that is set reads back as text, and its neighbours stay", () => {
  const shape = {
    old: oneOf("", "old", "an old one"),
    value: oneOf("m1", "10.0.1.1", "eth0.5", "1001", "12e45", "no"),
    quote,
    comment,
    style,
  };
  return forAll(shape, ({ old, value, quote, comment, style }) => {
    const assigned = `${old || quote ? ` ${quote}${old}${quote}` : ""}${comment}`;
    const text = style(`own:${assigned}\nown2: x\nenv:\n- name: own\n  value:${assigned}\n- name: own2\n  value: x\n`);
    const edited = setKey(text, "own", value);
    const env = [
      { name: "own", value },
      { name: "own2", value: "x" },
    ];
    expect(readYaml(edited)).toEqual({ own: value, own2: "x", env });
    expect(edited.match(/ #.*/g)).toEqual(text.match(/ #.*/g));
    expect(setKey(edited, "own", value)).toBe(edited);
  });
});
