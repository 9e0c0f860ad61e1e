import type { Operator } from "./operator.ts";

/** What changes from one lab to the next. */
const VARYING: [RegExp, string][] = [
  [/(?<=ssh-ed25519 )[\w+/]+/g, "KEY"],
  [/\b[\da-f]{13,16}\b/g, "MEMBER-ID"],
  [/(?<=id *: ")[\da-f]{10}/g, "PLAN-ID"],
  [/\d{4}-\d\d-\d\d/g, "DATE"],
  [/(?<=snapshot on )m\d/g, "LEADER"],
  [/(?<=damaged in page )\d+/g, "PAGE"],
  // These depend on the machine, and on how long the fault has lasted.
  [/^ *(Risks|Not checked):\n(.+\n)+ *\n/gm, ""],
  [/^ *- so: .*\n/gm, ""],
  [/^[-+~ ]*newestBackup: (\{\n(.*\n)*?[-+~ ]*\}|.*)\n/gm, ""],
  [/^ *--outputs:--\n(?=Resources:)/gm, ""],
];

/** The real `pulumi preview --diff`, with its resources in a fixed order. Pulumi lists them as they are registered. */
export async function previewDiff(operator: Operator) {
  const { output } = await operator.preview("--diff");
  const text = VARYING.reduce((rest, [pattern, fixed]) => rest.replace(pattern, fixed), output.replace(/ +$/gm, ""));
  const blocks = text.split(/^(?= *(?:[-+~]{1,2} ?)?pulumi-nodejs:dynamic\/| *--outputs:--|Resources:)/m);
  const isResource = (block: string) => /^\W*pulumi-nodejs:/.test(block);
  const nameOf = (block: string) => /\[urn=.*kubemend:(\w+::.*)\]/.exec(block)![1];
  const resources = blocks.filter(isResource).sort((left, right) => nameOf(left).localeCompare(nameOf(right)));
  return blocks
    .map((block) => (isResource(block) ? resources.shift() : block))
    .join("")
    .replace(/^ *\[(urn|id|provider)=.*\n/gm, (line) => (line.includes("[urn=") ? line.replace(/urn=.*::/, "") : ""));
}
