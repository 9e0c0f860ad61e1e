import { unique } from "../collections.ts";
import type { Finding, Intent, OpenPhase } from "../diagnose/finding.ts";
import { sideBySide, type Stage, type Step } from "../operations/operation.ts";

type Want = Intent["want"];
type Cited<Wanted extends Want> = Intent & { readonly want: Wanted; readonly reason: string };

/** What the findings want, each with the reason of its finding. */
export class Intents {
  readonly #byWant: ReadonlyMap<Want, readonly Cited<Want>[]>;

  constructor(findings: readonly Finding[]) {
    const all = findings.flatMap(({ reason, wants }) => wants.map((intent) => ({ ...intent, reason })));
    this.#byWant = Map.groupBy(all, ({ want }) => want);
  }

  /** With `node`, only those that are for it or for every node. */
  of<Wanted extends Want>(want: Wanted, node?: string): Cited<Wanted>[] {
    const all = (this.#byWant.get(want) ?? []) as Cited<Wanted>[];
    return all.filter((intent) => node === undefined || (intent.node ?? node) === node);
  }

  /** Gives each step the reasons of the findings that want it: those about its own node, if there are any. */
  cite(stages: readonly Stage[], wants: readonly Want[]): Stage[] {
    const all = wants.flatMap((want) => this.of(want));
    const reasonsFor = ({ node }: Step): string[] => {
      const own = all.filter((intent) => node !== undefined && intent.node === node);
      return unique((own.length > 0 ? own : all).map(({ reason }) => reason));
    };
    return stages.map((stage) =>
      stage.map((one) => (one.reasons.length > 0 ? one : { ...one, reasons: reasonsFor(one) })),
    );
  }

  /** The steps that causes have made themselves for one phase. */
  stagesIn(phase: OpenPhase): Stage[] {
    const wanted = this.of("steps").filter((intent) => intent.phase === phase);
    const cited = ({ stages, reason }: Cited<"steps">): Stage[] =>
      stages.map((stage) => stage.map((one) => ({ ...one, reasons: [reason] })));
    // One host's changes follow each other.
    const byNode = Map.groupBy(
      wanted.filter(({ together }) => together).flatMap((intent) => cited(intent).flat()),
      (one) => one.node ?? one,
    );
    return [...sideBySide([...byNode.values()]), ...wanted.filter(({ together }) => !together).flatMap(cited)];
  }
}
