import { closest, distance } from "fastest-levenshtein";

export function isNear(typed: string, meant: string, slips = 3): boolean {
  return distance(typed.toLowerCase(), meant.toLowerCase()) <= slips;
}

/** The remedy for a word that is none of the accepted ones. */
export function suggest(typed: string, accepted: readonly string[]): string {
  const lowered = accepted.map((word) => word.toLowerCase());
  const guess = accepted[lowered.indexOf(closest(typed.toLowerCase(), lowered))] ?? "";
  return isNear(typed, guess) ? `Did you mean ${guess}?` : `Use one of: ${accepted.join(", ")}.`;
}
