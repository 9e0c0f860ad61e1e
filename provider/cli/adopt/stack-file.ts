import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { type Document, isCollection, isMap, parseDocument } from "yaml";
import { messageOf, RepairError } from "../../problem.ts";
import { type Access, SECRET_FIELDS } from "./access.ts";

const SCHEMA_MARK = "yaml-language-server: $schema=";

/** A stack file that is edited in place, so that its comments and everything we do not know about stay. */
export class StackFile {
  readonly #path: string;
  readonly #document: Document;
  readonly #crlf: boolean;
  readonly #secrets: { path: string[]; value: string }[] = [];

  constructor(path: string) {
    const text = existsSync(path) ? readFileSync(path, "utf8") : "";
    this.#path = path;
    this.#crlf = text.includes("\r\n");
    this.#document = parseDocument(text.replaceAll("\r\n", "\n"));
    const [error] = this.#document.errors;
    if (error) throw new RepairError(`${path} is not valid YAML: ${error.message}`);
  }

  /** Sets a value under `config`. New maps and lists go on one line. */
  set(path: readonly string[], value: unknown): void {
    const full = ["config", ...path];
    full.forEach((_, depth) => {
      const parent = full.slice(0, depth);
      if (isMap(this.#document.getIn(parent, true))) return;
      const map = this.#document.createNode({}, { flow: depth > 2 });
      if (depth === 0) this.#document.contents = map;
      else this.#document.setIn(parent, map);
    });
    const node = this.#document.createNode(value, { flow: true });
    this.#document.setIn(full, isCollection(node) ? node : value);
  }

  /** Sets a login's fields. Its passwords never enter the document. */
  setAccess(path: readonly string[], access: Access): void {
    for (const [field, value] of Object.entries(access)) {
      if (SECRET_FIELDS.includes(field)) this.#secrets.push({ path: [...path, field], value: String(value) });
      else this.set([...path, field], value);
    }
  }

  /** Tells editors where the schema is, unless the file does already. */
  nameSchema(path: string): void {
    if (this.#document.toString().includes(SCHEMA_MARK)) return;
    this.#document.commentBefore = [` ${SCHEMA_MARK}${path}`, this.#document.commentBefore].filter(Boolean).join("\n");
  }

  /** Writes the file, and then has Pulumi add the passwords to it. */
  async save(setSecret: (path: readonly string[], value: string) => Promise<void>): Promise<void> {
    const text = this.#document.toString({ lineWidth: 0, flowCollectionPadding: false });
    writeFileSync(this.#path, this.#crlf ? text.replaceAll("\n", "\r\n") : text);
    for (const { path, value } of this.#secrets) {
      await setSecret(path, value).catch((error: unknown) => {
        throw new RepairError(`${this.#path} lacks passwords. Settle this and adopt again: ${messageOf(error)}`);
      });
    }
  }
}
