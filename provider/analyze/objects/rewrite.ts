import { present, unique } from "../../collections.ts";
import { addressesIn, mapAddresses } from "../../formats/address.ts";
import type { Move } from "../../formats/ledger.ts";
import { followEtcdEndpoints, type NodeChanges } from "../../formats/node-changes.ts";
import { followApiEndpoint } from "../../formats/objects/api-endpoint.ts";
import { type Covers, editFields, textsOf, withLastApplied } from "../../formats/objects/fields.ts";
import { annotated, type ApiObject, placeOf } from "../../formats/objects/kinds.ts";
import { addonOf, knownFields } from "../../formats/objects/known.ts";
import { MOVE_ANNOTATION, moveMarkOf, movesDue, withoutKeys } from "../../formats/stored-object.ts";
import { mapOf } from "../addresses/moves.ts";

export interface Following {
  readonly moves: readonly Pick<Move, "id" | "map" | "endpoint">[];
  readonly nodeChanges: NodeChanges;
  /** By name, where the nodes are. */
  readonly nodes: Readonly<Record<string, string>>;
}

export interface Update {
  readonly before: ApiObject;
  readonly after: ApiObject;
  /** With old and new addresses, and nothing else of what the object holds. */
  readonly text: string;
}

/** In a pod template, where a change restarts the pods: the last move for which that was done. */
export const RESTART_ANNOTATION = "kubemend.io/restarted-for";

export function isWorkload({ kind }: ApiObject): boolean {
  return kind === "DaemonSet" || kind === "Deployment";
}

export function isImmutable({ kind, immutable }: ApiObject): boolean {
  return kind === "PersistentVolume" || kind === "StorageClass" || immutable === true;
}

export function lastId({ moves }: Pick<Following, "moves">): number {
  return Math.max(0, ...moves.map(({ id }) => id));
}

export function restartMarkOf({ spec }: ApiObject): number {
  return Number(spec?.template?.metadata?.annotations?.[RESTART_ANNOTATION] ?? 0);
}

export function movedNodes({ moves, nodes }: Following): string[] {
  const arrivals = Object.values(mapOf(moves));
  return Object.keys(nodes).filter((name) => arrivals.includes(nodes[name] ?? ""));
}

/** Calico may keep its data in the cluster's etcd, and then lists the members by themselves and in the CNI's settings. */
function followMembers(text: string, key: string | undefined, nodeChanges: NodeChanges): string {
  return key === "etcd_endpoints"
    ? followEtcdEndpoints(`${key}: ${text}`, nodeChanges).slice(key.length + 2)
    : followEtcdEndpoints(text, nodeChanges);
}

function follow(object: ApiObject, covers: Covers, following: Following): (object: ApiObject) => ApiObject {
  // An agent may have written its node's new address already, which a swap must not turn back.
  const own = object.kind === "Node" ? present([following.nodes[object.metadata.name]]) : [];
  const moves = movesDue(object, following.moves);
  return (start) => {
    const moved = moves.reduce((before, { map, endpoint }) => {
      const mapped = editFields(before, covers, (text) => mapAddresses(text, withoutKeys(map, own)));
      return endpoint && addonOf(object) ? followApiEndpoint(mapped, covers, endpoint) : mapped;
    }, start);
    return editFields(moved, covers, (text, field) => followMembers(text, field.at(-1), following.nodeChanges));
  };
}

function describeText(before: string, after: string): string {
  const [old, next] = [addressesIn(before), addressesIn(after)];
  // Members that come and go shift the places in a list.
  const isShifted = old.some((address, index) => address !== next[index] && next.includes(address));
  if (old.length !== next.length || isShifted)
    return `${old.join(", ") || "the endpoint"} => ${next.join(", ") || "the endpoint"}`;
  const pairs = old.flatMap((address, index) => (address === next[index] ? [] : `${address} => ${next[index]}`));
  return unique(pairs).join(", ") || "follows the endpoint";
}

function describeFields(before: ApiObject, after: ApiObject, covers: Covers): string[] {
  const next = textsOf(after, covers);
  const changes = textsOf(before, covers).flatMap(({ field, text }, index) => {
    const edited = next[index]?.text ?? text;
    return edited === text ? [] : `${field.at(-1)} ${describeText(text, edited)}`;
  });
  return unique(changes);
}

function withRestart(object: ApiObject, id: number): ApiObject {
  const { template } = object.spec ?? {};
  const annotations = { ...template?.metadata?.annotations, [RESTART_ANNOTATION]: String(id) };
  return {
    ...object,
    spec: { ...object.spec, template: { ...template, metadata: { ...template?.metadata, annotations } } },
  };
}

/** Whether a run that was interrupted has changed this object for these moves. */
export function hasFollowed(object: ApiObject, { moves }: Following): boolean {
  return moves.some(({ id }) => id === moveMarkOf(object) || id === restartMarkOf(object));
}

/** The changes that the known objects need. Each takes the move's id along, so none is made twice. */
export function updatesOf(objects: readonly ApiObject[], following: Following): Update[] {
  const id = lastId(following);
  const followed = objects.map((before) => {
    const covers = knownFields(before);
    const after = withLastApplied(before, follow(before, covers, following));
    return { before, after, changes: describeFields(before, after, covers) };
  });
  const reconfigured = followed
    .filter(
      ({ before, changes }) => before.kind === "ConfigMap" && (changes.length > 0 || hasFollowed(before, following)),
    )
    .map(({ before }) => addonOf(before));
  const nodesMoved = movedNodes(following).length > 0;
  return followed.flatMap(({ before, after, changes }) => {
    const addon = isWorkload(before) ? addonOf(before) : undefined;
    const isAgent = addon?.agent && before.kind === "DaemonSet";
    const restarts =
      addon &&
      (changes.length > 0 || (restartMarkOf(before) < id && (reconfigured.includes(addon) || (isAgent && nodesMoved))));
    if (changes.length === 0 && !restarts) return [];
    const marked = annotated(after, { [MOVE_ANNOTATION]: String(Math.max(id, moveMarkOf(before))) });
    const notes = [...changes, ...(restarts ? ["restart its pods"] : [])].join("; ");
    const text = `${placeOf(before)}${isImmutable(before) ? " (made again)" : ""}: ${notes}`;
    return [{ before, after: restarts ? withRestart(marked, id) : marked, text }];
  });
}
