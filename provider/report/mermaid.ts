import { present } from "../collections.ts";
import { printable } from "./printable.ts";
import type { Box, Shape } from "./shapes.ts";

/** More would be unreadable, and Mermaid has limits of its own. */
const MOST_WORKERS = 12;

/** Mermaid reads HTML, Markdown and keywords even between quotes, but not in a character that is given by number. */
function label(lines: readonly (string | undefined)[]): string {
  const encode = (line: string): string =>
    printable(line).replace(/[^A-Za-z\d., -]|(?<=direction) /gu, (character) => `#${character.codePointAt(0)};`);
  return `"${present(lines).filter(Boolean).map(encode).join("<br/>")}"`;
}

const isWorker = ({ roles }: Box): boolean => roles.join() === "worker";

function fold(boxes: readonly Box[]): Box[] {
  const workers = boxes.filter(isWorker).toSorted((left, right) => Number(!left.tone) - Number(!right.tone));
  const hidden = workers.length - MOST_WORKERS;
  const rest: Box[] = hidden > 1 ? [{ name: `and ${hidden} more`, address: "", roles: ["worker"] }] : [];
  return [
    ...boxes.filter((box) => !isWorker(box)),
    ...(hidden > 1 ? workers.slice(0, MOST_WORKERS) : workers),
    ...rest,
  ];
}

function subgraph(title: string, { endpoint, boxes }: Shape): string[] {
  const id = title.toLowerCase();
  const hub = `${id}_endpoint`;
  const lines = fold(boxes).flatMap((box, index) => {
    const { name, address, roles, note, tone } = box;
    const own = `${id}_${index}`;
    const link = roles.includes("control-plane") ? `${hub} --> ${own}` : isWorker(box) && `${own} --> ${hub}`;
    const shape = `${own}[${label([name, address, roles.join(", "), note])}]${tone ? `:::${tone}` : ""}`;
    return endpoint && link ? [shape, link] : [shape];
  });
  const inner = ["direction TB", ...(endpoint ? [`${hub}([${label(["endpoint", endpoint])}])`] : []), ...lines];
  return [`subgraph ${id}["${title}"]`, ...inner.map((line) => `  ${line}`), "end"];
}

export function drawChange(before: Shape, after: Shape): string {
  const lines = [
    ...subgraph("Before", before),
    ...subgraph("After", after),
    "before ==> after",
    "classDef broken stroke:#c62828,stroke-width:3px",
    "classDef changed stroke:#2e7d32,stroke-width:3px",
  ];
  return ["flowchart TB", ...lines.map((line) => `  ${line}`)].join("\n");
}
