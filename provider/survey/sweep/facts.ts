/** Where old addresses were found. */
export interface SweepFacts {
  readonly addresses: readonly string[];
}
