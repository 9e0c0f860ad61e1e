import { createHash } from "node:crypto";
import { wholeMap } from "../analyze/scan/maps.ts";
import { uniqueBy } from "../collections.ts";
import { describeMap } from "../formats/address.ts";
import type { Change } from "../formats/change.ts";
import type { Copy, FileEdit } from "../model/edits.ts";
import type { Plan, Step, StepOf } from "./step.ts";

/** One thing that a step does, which has to have been printed. */
export interface Permission {
  readonly text: string;
  /** A hash of the particulars that the text leaves out. */
  readonly detail?: string;
  /** It takes something away: a member, data, a file, a pod, an object, a label. */
  readonly removes?: true;
  /** Names the rule that would cover it. */
  readonly under?: string;
  /** It is that rule, printed where a list could not be. */
  readonly isRule?: true;
}

export const NOTE_NODES: Permission = { text: "note the nodes in the ledger" };

/** Hosts answer in any order, so the order of keys and items does not count. */
function canonical(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "";
  const entries = Object.entries(value).filter(([, part]) => part !== undefined);
  const parts = entries.map(([key, part]) => `${Array.isArray(value) ? "" : key}:${canonical(part)}`);
  return `[${parts.sort().join()}]`;
}

function detailOf(particulars: unknown): string {
  return createHash("sha256").update(canonical(particulars)).digest("hex").slice(0, 10);
}

/** The rule that covers all that sets a host up. */
export function setUpOf(node: string): string {
  return `host ${node}`;
}

function change(text: string, particulars?: unknown): Permission {
  return { text, ...(particulars !== undefined && { detail: detailOf(particulars) }) };
}

function removal(text: string, particulars?: unknown): Permission {
  return { ...change(text, particulars), removes: true };
}

function changeOn(node: string, what: string, particulars?: unknown): Permission {
  return { ...change(`${what} on ${node}`, particulars), under: setUpOf(node) };
}

export function restartOn(node: string, service: string): Permission {
  return changeOn(node, `restart ${service}`);
}

function forEdit(node: string, { path, from, changes }: FileEdit): Permission[] {
  const forChange = (one: Change): Permission =>
    one.kind === "set-aside" ? removal(`set ${path} aside on ${node}`) : changeOn(node, `change ${path}`, one);
  return [...(from === undefined ? [] : [changeOn(node, `write ${path}`, from)]), ...changes.map(forChange)];
}

function forCopy(node: string, { template, files, emptyFiles, enable, start }: Copy): Permission[] {
  return [
    ...files.map((file) => changeOn(node, `copy ${file.path} from ${template.name}`, file)),
    ...emptyFiles.map((path) => changeOn(node, `make ${path}`)),
    ...enable.map((unit) => changeOn(node, `enable ${unit}`)),
    ...start.map(({ name }) => changeOn(node, `start ${name}`)),
  ];
}

function forMarks({ node, marks, asMaster, annotations }: StepOf<"mark-node">): Permission[] {
  const add = (what: string): Permission => changeOn(node, `Node: ${what}`);
  const take = (what: string): Permission => removal(`Node: ${what} on ${node}`);
  return [
    ...(marks.cordon === undefined ? [] : [add(marks.cordon ? "cordon" : "uncordon")]),
    ...Object.entries(marks.labels).map(([key, value]) =>
      value === null ? take(`drop label ${key}`) : add(`label ${key}=${value}`),
    ),
    // Such a taint evicts pods.
    ...marks.addTaints.map((taint) => (taint.endsWith(":NoExecute") ? take : add)(`taint ${taint}`)),
    ...marks.dropTaints.map((taint) => add(`drop taint ${taint}`)),
    ...(asMaster ? [add("mark as a master")] : []),
    ...Object.keys(annotations).map((key) => add(`annotate ${key}`)),
  ];
}

/** A move that is not recorded yet is numbered by the clock, so each plan has another id for it. */
function withoutIds(moves: readonly { readonly id: number }[]): object[] {
  return moves.map((move) => ({ ...move, id: undefined }));
}

/** A step on objects lists them or, while the API is down, gives a rule. That covers any list that it leads to. */
function forObjects({ kind, lines }: Step, rule: unknown, make = change): Permission[] {
  const [heading = "", ...items] = lines.map(({ text }) => text.trim());
  const under = `${kind} ${detailOf(rule)}`;
  if (heading.startsWith("once the API answers")) return [{ ...make(heading, rule), under, isRule: true }];
  return [heading, ...items].map((text) => ({ ...make(text, rule), under }));
}

function forLedger({ ledger }: StepOf<"record">): Permission[] {
  const moves = ledger.moves.filter(
    ({ finished, map, endpoint }) => !finished && (endpoint ?? Object.keys(map).length),
  );
  return [
    NOTE_NODES,
    ...moves.map(({ map, endpoint }) => change(`move ${describeMap(map)} ${endpoint?.to ?? ""}`.trim())),
    ...ledger.restores
      .filter(({ finished }) => !finished)
      .map(({ source, hash }) => removal(`restore ${source}`, hash)),
  ];
}

/** The distributions' own tasks that only add or adjust. Any other is taken to remove something. */
const SETTING_UP = [
  ...["join", "forget-password", "set-names", "check-names", "edit-inventory", "scale-up"],
  ...["save-group", "switch-group", "configure-kubelet", "dial-members"],
];

/** For what only waits, reads, or adds a backup. */
const HARMLESS = (): Permission[] => [];

const NEEDS: { [Kind in Step["kind"]]: (step: StepOf<Kind>) => Permission[] } = {
  "await-api": HARMLESS,
  "await-endpoint": HARMLESS,
  "await-quiet": HARMLESS,
  "back-up": HARMLESS,
  prove: HARMLESS,

  "clear-leftovers": ({ node }) => [change(`clear what an interrupted run left on ${node}`)],
  record: forLedger,
  edit: ({ node, edits, restart, disable }) => [
    ...edits.flatMap((edit) => forEdit(node, edit)),
    ...restart.map(({ name }) => restartOn(node, name)),
    ...disable.map((unit) => removal(`disable ${unit} on ${node}`)),
  ],
  install: ({ node, copy }) => [changeOn(node, "install"), ...forCopy(node, copy)],
  provision: ({ node, shipment: { from, settings, programs, units, images } }) => [
    ...[...settings, ...programs.map(({ path }) => path)].map((path) => changeOn(node, `copy ${path} from ${from}`)),
    ...units.map((unit) => changeOn(node, `enable ${unit}`)),
    ...(images.length > 0 ? [changeOn(node, `copy images from ${from}`)] : []),
  ],
  "update-inventory": ({ changes }) => changes.map((one) => change("change the inventory", one)),
  "release-floating": ({ node, addresses }) => addresses.map((address) => removal(`give up ${address} on ${node}`)),
  distro: ({ node, task, title }) => [
    SETTING_UP.includes(task.name) ? { ...change(title, task), under: setUpOf(node) } : removal(title, task),
  ],

  "join-member": ({ node, name, peerUrl, copy }) => [
    change(`add the etcd member ${name} at ${peerUrl}`),
    ...forCopy(node, copy),
  ],
  "remove-member": ({ id, name, liveOn }) => [
    removal(`remove the ${liveOn ? "" : "dead "}etcd member ${name} (${id})`),
  ],
  "retire-member": ({ node }) => [removal(`stop etcd and set its data aside on ${node}`)],
  "prepare-data": ({ node, from }) => [removal(`build a new etcd cluster from the ${from} on ${node}`)],
  "adopt-data": ({ node, dataDir }) => [removal(`replace ${dataDir} on ${node}`)],
  reunite: ({ peerUrls, bridge }) => [
    ...Object.entries(peerUrls).map(([node, url]) => change(`keep ${node} in etcd at ${url}`)),
    ...(bridge ? [change("let etcd's members find each other by their old addresses")] : []),
  ],

  "mark-node": forMarks,
  drain: ({ node }) => [removal(`evict the pods of ${node}`)],
  "delete-node": ({ node }) => [removal(`delete the Node ${node}`)],
  "rewrite-objects": (step) => forObjects(step, [withoutIds(step.moves), step.changes, step.staleName]),
  // Volumes and other immutable objects are deleted to be made again.
  "follow-objects": (step) => forObjects(step, [withoutIds(step.moves), step.turnover], removal),
  "sweep-objects": (step) => forObjects(step, wholeMap(step.maps), removal),
  "restart-pods": (step) => forObjects(step, step.addresses, removal),
  "restore-objects": ({ saved }) => saved.map(({ path }) => removal(`put back ${path}`)),
  "sweep-files": ({ node, files, maps }) =>
    files.map(({ path }) => change(`change ${path} on ${node}`, wholeMap(maps))),

  "add-addresses": ({ changes }) =>
    Object.entries(changes).map(([node, one]) => change(`add an address on ${node}`, one)),
  "stage-network": (step) => [change(`change the network of ${step.node} from its next boot`, step.change)],
  "drop-address": (step) => [removal(`drop the old address of ${step.node}`, step.change)],
  balance: ({ node, paths, reload, map }) => [
    ...paths.map((path) => change(`change ${path} on ${node}`, map)),
    ...reload.map(({ name }) => restartOn(node, name)),
  ],
  quiesce: ({ node }) => [change(`take the API server of ${node} out of service`)],
  "hand-over": ({ node }) => [change(`hand over etcd's leadership from ${node}`)],
  "hold-vips": ({ nodes, addresses, stopKeepalived }) =>
    nodes.map((node) => change(`hold ${addresses.join(", ")} on ${node}`, stopKeepalived)),
  "release-vips": ({ nodes, retired }) => nodes.map((node) => change(`release the held addresses on ${node}`, retired)),
};

export function idOf({ text, detail }: Permission): string {
  return detail ? `${text} #${detail}` : text;
}

export function permissionsFor(step: Step): Permission[] {
  return (NEEDS[step.kind] as (step: Step) => Permission[])(step);
}

/** All that a plan does beyond waiting, backing up and proving. */
export function permissionsOf(plan: Plan): Permission[] {
  return uniqueBy(plan.stages.flat().flatMap(permissionsFor), idOf);
}
