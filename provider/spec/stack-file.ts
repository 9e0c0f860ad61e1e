import { existsSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { type Document, isMap, isScalar, parse, parseAllDocuments, type Scalar } from "yaml";
import { describeRefusals, type Problem, RepairError } from "../problem.ts";
import { PROJECT_ENDINGS, projectFileIn } from "./project.ts";

export function stackFilePath(project: string, stack: string): string {
  const projectFile = projectFileIn(project) ?? join(project, "Pulumi.yaml");
  const { stackConfigDir = "" } = parse(readFileSync(projectFile, "utf8")) as {
    stackConfigDir?: string;
  };
  const stem = join(project, stackConfigDir, `Pulumi.${stack.split("/").at(-1)}`);
  const usual = stem + extname(projectFile);
  return [usual, ...PROJECT_ENDINGS.map((ending) => `${stem}.${ending}`)].find(existsSync) ?? usual;
}

/** Pulumi takes a lone carriage return for a line break too. */
export function withNewlines(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

const keysOf = (node: unknown): Scalar[] => (isMap(node) ? node.items.map(({ key }) => key).filter(isScalar) : []);
const isEmpty = ({ contents }: Document): boolean => !contents || (isScalar(contents) && contents.value === null);

/** What Pulumi passes over in silence, so that it never reaches the settings. Pulumi itself reports broken YAML. */
export function ignoredParts(path: string, content: string): Problem[] {
  const text = withNewlines(content);
  const [first, ...others] = parseAllDocuments(text);
  const at = (offset = 0): string => `${path}, line ${text.slice(0, offset).split("\n").length}`;
  const atMargin = keysOf(first?.contents).filter(({ value }) => /^kubemend(:|$)/.test(String(value)));
  const nested = keysOf(first?.get("config")).filter(({ value }) => value === "kubemend");
  return [
    ...atMargin.map(({ value, range }) => ({
      found: `${at(range?.[0])}: ${/^[\w:]*/.exec(String(value))?.[0]} stands at the margin, where Pulumi ignores it.`,
      remedy: "Move it under `config:`, indented like the other keys there.",
    })),
    ...nested.map(({ range }) => ({
      found: `${at(range?.[0])}: Pulumi does not hand over what is nested under \`kubemend:\`.`,
      remedy: "Write each key in one piece, such as `kubemend:nodes:`.",
    })),
    ...others
      .filter((document) => !isEmpty(document))
      .map(({ range }) => ({
        found: `${at(range[0])}: another YAML document starts here, which Pulumi ignores.`,
        remedy: "Take out the `---`, and keep all keys under one `config:`.",
      })),
  ];
}

export function checkStackFile(project: string, stack: string): void {
  const path = stackFilePath(project, stack);
  const problems = existsSync(path) ? ignoredParts(path, readFileSync(path, "utf8")) : [];
  if (problems.length > 0) throw new RepairError(describeRefusals(problems));
}
