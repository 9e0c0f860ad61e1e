import { type Turnover } from "../../formats/roster.ts";
import { type NodeSpec } from "../../spec/spec.ts";
import type { HostFacts } from "../../survey/facts.ts";
import { mapOf, movesAwaiting } from "../situation/pending.ts";
import { type Situation, turnoverOf } from "../situation/situation.ts";

/** One file of one host. `rosters` is false until the joins are done, so that no list names a node too early. */
export interface FileContext {
  readonly situation: Situation;
  readonly node: NodeSpec;
  readonly host: HostFacts;
  readonly path: string;
  readonly rosters: boolean;
}

export function turnoverAt({ situation, host, rosters }: FileContext): Turnover {
  return turnoverOf(situation, rosters ? movesAwaiting(situation.ledger, host.name) : []);
}

export function hasMoved({ situation, node }: FileContext): boolean {
  return Object.values(mapOf(movesAwaiting(situation.ledger, node.name))).includes(node.address);
}
