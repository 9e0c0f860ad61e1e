import { appendLines, editText, newlineOf, readYaml, withoutMark } from "./text.ts";

export type Flags = Readonly<Record<string, string>>;

/** Reads `--name=value`, `--name value` and bare `--name`. The last one wins, as in the programs. */
export function parseFlags(args: readonly string[]): Flags {
  const flags: Record<string, string> = {};
  args.forEach((arg, index) => {
    const [, name, value] = /^--([\w.-]+)(?:=(.*))?$/s.exec(arg) ?? [];
    const next = args[index + 1];
    if (name) flags[name] = value ?? (next === undefined || next.startsWith("-") ? "true" : next);
  });
  return flags;
}

export function etcdFlagsFromEnvironment(environment: Flags): Flags {
  const settings = Object.entries(environment).filter(([name]) => name.startsWith("ETCD_"));
  return Object.fromEntries(settings.map(([name, value]) => [name.slice(5).toLowerCase().replaceAll("_", "-"), value]));
}

/** etcd's own YAML has the flags' names as keys, but keeps those for TLS in two sections. */
export function etcdFlagsFromFile(content: string): Flags {
  const {
    "client-transport-security": client,
    "peer-transport-security": peer,
    ...rest
  } = readYaml<Record<string, unknown>>(content) ?? {};
  const entries = (section: unknown, prefix = ""): [string, string][] =>
    Object.entries(section ?? {}).map(([name, value]) => [prefix + name, String(value)]);
  return Object.fromEntries([...entries(rest), ...entries(client), ...entries(peer, "peer-")]);
}

function etcdVariable(flag: string): string {
  return `ETCD_${flag.toUpperCase().replaceAll("-", "_")}`;
}

const OUTSIDE_COMMENT = String.raw`(?<!^[ \t]*#.*)`;

function flagPattern(name: string): RegExp {
  const lead = String.raw`(?<![\w-])(?:--${name}(?:=|[ \t]+(?![-\\]))|${etcdVariable(name)}=)`;
  return new RegExp(String.raw`${OUTSIDE_COMMENT}(${lead}(?:["'](?=[^\s"']*["']))?)([^\s"'\\]*)`, "gm");
}

export function hasFlag(content: string, name: string): boolean {
  return flagPattern(name).test(withoutMark(content));
}

function withFlag(content: string, name: string, value: string): string {
  if (hasFlag(content, name)) return content.replace(flagPattern(name), (_, lead: string) => lead + value);
  const flag = `--${name}=${value}`;
  const listItem = /^([ \t]*- +)["']?--/m;
  if (listItem.test(content)) return content.replace(listItem, (item, dash) => dash + flag + newlineOf(content) + item);
  if (/^ETCD_\w+=/m.test(content)) return appendLines(content, [`${etcdVariable(name)}=${value}`]);
  const command = /^ExecStart=\S+/m;
  if (command.test(content)) return content.replace(command, (program) => `${program} ${flag}`);
  return content.replace(
    /^(\w+_ARGS=)(["']?)(.*)\2/m,
    (_, variable: string, quote: string, args: string) =>
      `${variable}${quote || '"'}${`${args} ${flag}`.trim()}${quote || '"'}`,
  );
}

/** Sets a flag in a pod manifest, a unit or an environment file, in the style of the flags already there. */
export function setFlag(content: string, name: string, value: string): string {
  return editText(content, (text) => withFlag(text, name, value));
}

export function dropFlag(content: string, name: string): string {
  const line = String.raw`[ \t]*(?:- +["']?--${name}(?:=.*|["']?)|${etcdVariable(name)}=.*)`;
  const wholeLine = new RegExp(String.raw`^${line}\r?\n|(?:^|\r?\n)${line}(?![^])`, "gm");
  const value = String.raw`(?:"[^\s"]*"|'[^\s']*'|[^\s"'\\]*)`;
  const inline = new RegExp(String.raw`${OUTSIDE_COMMENT}[ \t]?--${name}(?:[= ](?!-)${value}|(?![\w-]))`, "gm");
  return editText(content, (text) => text.replace(wholeLine, "").replace(inline, ""));
}

/** Sets a key that a YAML file has already, or a variable in a container's `env`. Its quotes stay. */
export function setKey(content: string, key: string, value: string): string {
  const lead = String.raw`^[ \t]*(?:${key}|- name: ["']?${key}["']?\s+value):[ \t]*["']?`;
  return content.replace(new RegExp(String.raw`(${lead})[^\s"']*`, "gm"), (_, before: string) => before + value);
}
