import { styleText } from "node:util";
import { describeAge } from "../../analyze/backups/list.ts";
import { EXPIRY_WARNING_DAYS } from "../../analyze/files/authorities.ts";
import { describeFindings, describeOutlook } from "../../plan/print.ts";
import type { Plan } from "../../plan/result.ts";
import { describeProblem, minuteOf, type Problem } from "../../problem.ts";
import { printable } from "../../report/printable.ts";
import { describeSource } from "../../spec/spec.ts";
import { table } from "../table.ts";
import type { Expiry, NodeSummary, Summary } from "./summary.ts";

type Colour = "green" | "yellow" | "red";

const GOOD = ["ok", "leader", "follower", "ready", "Ready"];
const DOUBTFUL = ["unknown", "learner"];
/** In both tables, the columns before this one hold names and addresses. */
const FIRST_STATE = { nodes: 3, members: 4 };

function colourOf(state: string): Colour {
  if (state.endsWith(" d")) return parseInt(state) < EXPIRY_WARNING_DAYS ? "yellow" : "green";
  return GOOD.includes(state) ? "green" : DOUBTFUL.includes(state) ? "yellow" : "red";
}

function stateTable(rows: readonly (readonly string[])[], firstState: number): string {
  return table(rows, (cell, row, column) => {
    if (row === 0) return styleText("bold", cell);
    return column < firstState || cell === "-" ? cell : styleText(colourOf(cell), cell);
  });
}

function timeLeft(first: Expiry | undefined): string | null {
  return first ? (first.daysLeft < 0 ? "expired" : `${first.daysLeft} d`) : null;
}

function nodeRow({
  name,
  address,
  absent,
  roles,
  ssh,
  etcd,
  api,
  node,
  certificates,
  authorities,
}: NodeSummary): string[] {
  const states = [ssh, etcd, api, node, timeLeft(certificates[0]), timeLeft(authorities[0])];
  return [name, address, absent ? "absent" : roles.join(","), ...states].map((cell) => cell || "-");
}

function memberTable({ members }: Summary): string {
  const rows = members.map(({ name, id, node, peerUrls, state }) => [
    name || "-",
    id,
    node ?? "-",
    peerUrls.join(),
    state,
  ]);
  return rows.length > 0
    ? stateTable([["MEMBER", "ID", "HOST", "PEER URL", "STATE"], ...rows], FIRST_STATE.members)
    : "";
}

function firstExpiry({ nodes }: Summary): string {
  const [first] = nodes
    .flatMap(({ name, certificates }) => certificates.map((one) => ({ name, ...one })))
    .sort((left, right) => left.expires.localeCompare(right.expires));
  return first ? printable(`Earliest expiry: ${first.expires.slice(0, 10)}, of ${first.path} on ${first.name}.`) : "";
}

function backupAge({ newestBackup }: Summary): string {
  if (!newestBackup) return "";
  const savedAt = Date.parse(newestBackup.savedAt);
  return printable(
    `Newest backup: ${describeAge(Date.now() - savedAt)} old, of ${minuteOf(savedAt)}: ${describeSource(newestBackup)}.`,
  );
}

function labelled(label: string, colour: Colour, problems: readonly Problem[]): string[] {
  return problems.map((problem) => `${styleText(colour, label)} ${printable(describeProblem(problem))}`);
}

export function nodeTable({ nodes }: Summary): string {
  const heading = ["NAME", "ADDRESS", "ROLES", "SSH", "ETCD", "API", "NODE", "CERTS", "CA"];
  return stateTable([heading, ...nodes.map(nodeRow)], FIRST_STATE.nodes);
}

export function describeStatus(summary: Summary, plan: Plan): string {
  const findings = printable(describeFindings(plan)).replace(/^.+/, (title) =>
    styleText(summary.findings.length > 0 ? "red" : "green", title),
  );
  return [
    nodeTable(summary),
    memberTable(summary),
    [firstExpiry(summary), backupAge(summary)].filter(Boolean).join("\n"),
    summary.caveat,
    findings,
    printable(describeOutlook(plan)),
    [
      ...labelled("warning:", "yellow", summary.warnings),
      ...labelled("error:", "red", [...summary.refusals, ...summary.holds]),
    ].join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}
