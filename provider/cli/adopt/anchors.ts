import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  type Node,
  Pair,
  parseDocument,
  visit,
  YAMLMap,
} from "yaml";

export const MERGING = { merge: true };

export function pairIn(map: YAMLMap, key: string): Pair | undefined {
  return map.items.find((pair) => isScalar(pair.key) && String(pair.key.value) === key);
}

function aliasesOf(document: Document, node: Node): Alias[] {
  const found: Alias[] = [];
  if (!node.anchor) return found;
  let latest: Node | undefined;
  visit(document, {
    Node(_, one) {
      if (isAlias(one) && one.source === node.anchor && latest === node) found.push(one);
      else if (one.anchor === node.anchor) latest = one;
    },
  });
  return found;
}

/** A map that has all that `shared` has, and takes further keys without passing them on. */
function merging(shared: Node): YAMLMap {
  const map = parseDocument("{<<: {}}", MERGING).contents as YAMLMap;
  map.items = map.items.map(({ key }) => new Pair(key, shared));
  map.flow = !isMap(shared) || shared.flow;
  return map;
}

/** The map under a key, made so that a change to it shows nowhere else. `value` is what the key holds now, if only by a merge. */
export function ownMap(document: Document, parent: YAMLMap, key: string, value: unknown, flow: boolean): YAMLMap {
  const pair = pairIn(parent, key);
  const node = pair?.value;
  if (isMap(node) && aliasesOf(document, node).length === 0) return node;
  const isFilled = typeof value === "object" && value !== null && !Array.isArray(value);
  const isShared = isFilled && (isMap(node) || isAlias(node));
  const map = isShared ? merging(node) : (document.createNode(isFilled ? value : {}, { flow }) as YAMLMap);
  if (!isShared) release(document, node);
  if (pair) pair.value = map;
  else parent.add(document.createPair(key, map));
  return map;
}

/** Before a value is replaced, each anchor in it moves to its first alias, with a copy of what it stood for. */
export function release(document: Document, value: unknown): void {
  if (!isNode(value)) return;
  visit(value, {
    Value(_, node) {
      const [first] = aliasesOf(document, node);
      if (!first) return undefined;
      const copy = Object.assign(node.clone() as Node, { comment: first.comment });
      visit(document, { Alias: (__, alias) => (alias === first ? copy : undefined) });
      delete node.anchor;
      return undefined;
    },
  });
}
