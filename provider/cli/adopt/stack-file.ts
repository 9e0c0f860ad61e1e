import { existsSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { type Document, isCollection, isMap, parse, parseAllDocuments, parseDocument, YAMLMap } from "yaml";
import { saveFile } from "../../clients/local-file.ts";
import { messageOf, RepairError } from "../../problem.ts";
import { withNewlines } from "../../spec/stack-file.ts";
import { type Access, SECRET_FIELDS } from "./access.ts";
import { MERGING, ownMap, pairIn, release } from "./anchors.ts";

const SCHEMA_MARK = "yaml-language-server: $schema=";

type Data = Record<string, unknown>;

/** What a text means, with nothing shared between its parts. */
function dataOf(text: string): Data {
  return JSON.parse(JSON.stringify(parse(text, { ...MERGING, maxAliasCount: -1 }) ?? {})) as Data;
}

/** A stack file that is edited in place, so that its comments and everything we do not know about stay. */
export class StackFile {
  readonly #path: string;
  readonly #document: Document;
  /** What the document is to mean. */
  readonly #data: Data;
  readonly #crlf: boolean;
  readonly #secrets: { path: string[]; value: string }[] = [];

  constructor(path: string) {
    if (path.endsWith(".json"))
      throw new RepairError(
        `${path} is JSON, and adopt writes only YAML. Convert it and Pulumi.json, or edit it by hand.`,
      );
    const text = existsSync(path) ? readFileSync(path, "utf8") : "";
    this.#path = path;
    this.#crlf = text.includes("\r\n");
    const documents = parseAllDocuments(withNewlines(text), MERGING);
    // A file of nothing but comments has no document.
    this.#document = documents[0] ?? parseDocument(withNewlines(text), MERGING);
    const [error] = this.#document.errors;
    if (error) throw new RepairError(`${path} is not valid YAML: ${error.message}`);
    this.#data = dataOf(this.#document.toString());
  }

  /** Sets a value under `config`, and no other that shares an anchor with it. New maps and lists go on one line. */
  set(path: readonly string[], value: unknown): void {
    const [document, parents, key] = [this.#document, ["config", ...path.slice(0, -1)], path.at(-1) ?? ""];
    const now = [...parents, key].reduce<unknown>((data, step) => (data as Data | undefined)?.[step], this.#data);
    if (isDeepStrictEqual(now, value)) return;
    let [map, data] = [isMap(document.contents) ? document.contents : (document.contents = new YAMLMap()), this.#data];
    parents.forEach((step, depth) => {
      map = ownMap(document, map, step, data[step], depth > 1);
      data = data[step] = typeof data[step] === "object" && !Array.isArray(data[step]) ? { ...data[step] } : {};
    });
    const pair = pairIn(map, key);
    release(document, pair?.value);
    const node = document.createNode(value, { flow: true });
    map.set(pair?.key ?? key, isCollection(node) ? node : value);
    data[key] = value;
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
    if (!isDeepStrictEqual(dataOf(text), this.#data))
      throw new RepairError(
        `${this.#path} cannot be changed without a change to what its anchors share. Write them out first.`,
      );
    saveFile(this.#path, this.#crlf ? text.replaceAll("\n", "\r\n") : text);
    for (const { path, value } of this.#secrets) {
      await setSecret(path, value).catch((error: unknown) => {
        throw new RepairError(`${this.#path} lacks passwords. Settle this and adopt again: ${messageOf(error)}`);
      });
    }
  }
}
