import { newlineOf, splice } from "../text.ts";
import { type Line, readLines } from "./ansible-lines.ts";
import { splitAround } from "./ansible-ranges.ts";

interface Link {
  readonly line?: Line;
  previous?: Link;
  next?: Link;
}

/** What a line is looked up by: its hosts, or its variable or child group within its section. */
function keysOf({ kind, section, hosts, subject, variables }: Line): readonly string[] {
  if (kind === "variable" || kind === "child") return [`${section} ${subject?.text ?? variables[0]?.name}`];
  return hosts;
}

/** An inventory while it is edited. It is read once, and an edit reads only the lines that it writes. */
export class Draft {
  readonly #newline: string;
  readonly #start: Link = {};
  readonly #end: Link = { previous: this.#start };
  readonly #links = new Map<Line, Link>();
  readonly #byKey = new Map<string, Set<Line>>();
  /** By section, its last line that is no comment. */
  readonly #last = new Map<string, Link>();

  constructor(text: string) {
    this.#newline = newlineOf(text);
    this.#start.next = this.#end;
    if (text !== "") this.#extend(readLines(text));
  }

  /** Returns the last of the new links. */
  #insert(after: Link, lines: readonly Line[]): Link {
    return lines.reduce((previous: Link, line) => {
      const link = { line, previous, next: previous.next };
      (previous.next ?? this.#end).previous = link;
      previous.next = link;
      this.#links.set(line, link);
      for (const key of keysOf(line)) this.#byKey.set(key, (this.#byKey.get(key) ?? new Set<Line>()).add(line));
      return link;
    }, after);
  }

  #extend(lines: readonly Line[]): void {
    for (const line of lines) {
      const link = this.#insert(this.#end.previous ?? this.#start, [line]);
      if (line.kind !== "comment") this.#last.set(line.section, link);
    }
  }

  /** The lines that list a host or, given a section, that name a variable or a child group in it. */
  linesWith(name: string, section?: string): Line[] {
    return [...(this.#byKey.get(section ? `${section} ${name}` : name) ?? [])];
  }

  /** Puts any number of lines, with their endings, in the place of one. */
  replace(line: Line, text: string): Line[] {
    const link = this.#links.get(line);
    const { previous = this.#start, next = this.#end } = link ?? {};
    [previous.next, next.previous] = [next, previous];
    for (const key of keysOf(line)) this.#byKey.get(key)?.delete(line);
    const lines = text === "" ? [] : readLines(text, line.section);
    let last: Link | undefined = this.#insert(previous, lines);
    if (this.#last.get(line.section) === link) {
      while (last?.line?.kind === "comment") last = last.previous;
      if (last?.line) this.#last.set(line.section, last);
      else this.#last.delete(line.section);
    }
    return lines;
  }

  /** Splits a range, so that the host has a line to itself, and returns that. */
  isolate(line: Line, host: string): Line {
    const { subject, hosts, text } = line;
    if (!subject || hosts.length < 2) return line;
    const end = subject.start + subject.text.length;
    const pieces = splitAround(subject.text, host).map((pattern) => splice(text, subject.start, end, pattern));
    return this.replace(line, pieces.join("")).find((piece) => piece.hosts.includes(host)) ?? line;
  }

  /** Adds a line after a section's last entry, since installers treat the first host specially. */
  append(section: string, entry: string): void {
    const last = this.#last.get(section);
    if (last) {
      this.#last.set(section, this.#insert(last, readLines(entry + this.#newline, section)));
      return;
    }
    const { line, previous } = this.#end.previous ?? {};
    const isSpaced = !line || (previous?.line && /^\r?\n$/.test(line.text));
    const texts = [...(isSpaced ? [] : [""]), `[${section}]`, entry];
    this.#extend(readLines(texts.map((text) => text + this.#newline).join("")));
  }

  toString(): string {
    let text = "";
    for (let link = this.#start.next; link; link = link.next) text += link.line?.text ?? "";
    return text;
  }
}
