import { appendLines, editText, newlineOf, quotable, readYaml, withoutMark } from "./text.ts";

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

const OUTSIDE_COMMENT = String.raw`(?<!^[ \t]*[#;].*)`;
// In a bracketed list, an item without quotes ends at a comma or at the bracket.
const VALUE = String.raw`(?:(?<=\b(?:command|args): *\[(?:.*,)? *--[\w.-]+=)[^\s,\]]*|[^\s"'\\]*(?![^\s"'\\]))`;
// From a flag to its value, where that is the next item of a list.
const NEXT_ITEM = String.raw`["']?(?:[ \t]*\r?\n[ \t]*- +|,\s*)["']?(?![-"'\s]|\w+:\s)`;

function flagPattern(name: string): RegExp {
  const lead = String.raw`(?<![\w-])(?:--${name}(?:=|[ \t]+(?![-\\])|${NEXT_ITEM})|${etcdVariable(name)}=)`;
  return new RegExp(String.raw`(${lead}(?:["'](?=[^\s"']*["']))?)${OUTSIDE_COMMENT}${VALUE}`, "gm");
}

export function hasFlag(content: string, name: string): boolean {
  return flagPattern(name).test(withoutMark(content));
}

function withFlag(content: string, name: string, value: string): string {
  if (hasFlag(content, name)) return content.replace(flagPattern(name), (_, lead: string) => lead + value);
  const flag = `--${name}=${value}`;
  const listItem = /^([ \t]*- +)["']?--/m;
  if (listItem.test(content)) return content.replace(listItem, (item, dash) => dash + flag + newlineOf(content) + item);
  const bracketedItem = /(\b(?:command|args)"?:\s*\[(?:[^\]]*?,)??)(\s*)(?=["']?--)/;
  if (bracketedItem.test(content))
    return content.replace(bracketedItem, (lead, _, gap: string) => `${lead}"${flag}",${gap}`);
  if (/^ETCD_\w+=/m.test(content)) return appendLines(content, [`${etcdVariable(name)}=${value}`]);
  const command = /^ExecStart=[^\s\\]+/m;
  if (command.test(content)) return content.replace(command, (program) => `${program} ${flag}`);
  return content.replace(
    /^(\w+_ARGS=)(?:(["'])((?:\\[^]|(?!\2)[^\\])*)\2|(.*))/m,
    (_, variable: string, quote = '"', quoted?: string, bare?: string) =>
      `${variable}${quote}${`${quoted ?? bare} ${flag}`.trim()}${quote}`,
  );
}

/** Sets a flag in a pod manifest, a unit or an environment file, in the style of the flags already there. */
export function setFlag(content: string, name: string, value: string): string {
  return editText(content, (text) => withFlag(text, name, quotable(value)));
}

/** Whether a manifest, a unit, an environment file or etcd's YAML turns a switch on, in any way that etcd reads. */
export function isSwitchedOn(content: string, name: string): boolean {
  const text = withoutMark(content).replace(/(?:^[ \t]*[#;]|[ \t]#).*/gm, "");
  const [variable, on] = [etcdVariable(name), String.raw`["']?(?!(?:false|f|0|no|n|off)\b)[^\s"']`];
  const forms = [
    String.raw`(?<![\w-])--?${name}(?:=${on}|(?![\w=-]))`,
    String.raw`\b${variable}[ \t]*=[ \t]*${on}`,
    String.raw`\b${variable}["']?,?\s+["']?value["']?:\s*${on}`,
    String.raw`\bvalue["']?:\s*${on}\S*\s+["']?name["']?:\s*["']?${variable}\b`,
    String.raw`(?<![\w-])${name}["']?[ \t]*:[ \t]*${on}`,
  ];
  return new RegExp(forms.join("|"), "i").test(text);
}

export function dropFlag(content: string, name: string): string {
  const variable = etcdVariable(name);
  const item = String.raw`["']?--?${name}(?:(?:=|${NEXT_ITEM})${VALUE})?["']?`;
  const assignment = String.raw`(?:export +)?${variable}[ \t]*=.*|Environment=["']?${variable}=\S*|(?<![ \t])["']?${name}["']?[ \t]*:[ \t].*`;
  const [named, valued] = [String.raw`name: *["']?${variable}["']?`, String.raw`value: *["']?\w+["']?`];
  const pair = String.raw`(?:${named}.*\r?\n[ \t]*${valued}|${valued}.*\r?\n[ \t]*${named}|\{ *${named}, *${valued} *\}).*`;
  const line = String.raw`[ \t]*(?:- +(?:["']?--?${name}=.*|${item}(?:[ \t]+#.*|[ \t]*)|${pair})|${assignment})`;
  const value = String.raw`(?:"[^\s"]*"|'[^\s']*'|[^\s"'\\]*)`;
  const forms = [
    String.raw`^${line}\r?\n|(?:^|\r?\n)${line}(?![^])`,
    String.raw`(?:(?<=[[,])\s*${item}\s*,|,\s*${item}(?=\s*\]))${OUTSIDE_COMMENT}`,
    String.raw`(?<!\w)(["']?)${variable}=(?<=^Environment=.*)[^\s"']*\1`,
    String.raw`[ \t]?(?<![\w-])--?${name}${OUTSIDE_COMMENT}(?:[= ](?!-)${value}|(?![\w-]))`,
  ];
  return editText(content, (text) => forms.reduce((rest, form) => rest.replace(new RegExp(form, "gm"), ""), text));
}

/** Sets a key that a YAML file has already, or a variable in a container's `env`. Its quotes stay. */
export function setKey(content: string, key: string, value: string): string {
  const lead = String.raw`^[ \t]*(?:${key}|- name: ["']?${key}["']?\s+value):`;
  const assigned = new RegExp(String.raw`(${lead})(?:([ \t]+)(?:(["']).*?\3|[^\s#]\S*(?: +[^\s#]\S*)*)|(?!\S))`, "gm");
  const word = quotable(value);
  const isText = readYaml(`%YAML 1.1\n---\n${word}`) === word;
  return editText(content, (text) =>
    text.replace(assigned, (_, before: string, gap = " ", quote?: string) => {
      const mark = quote || (isText ? "" : '"');
      return `${before}${gap}${mark}${word}${mark}`;
    }),
  );
}
