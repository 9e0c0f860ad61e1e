import { expect } from "vitest";
import { describeIncident, draw } from "../random/draw.ts";
import { runIncident } from "../random/run.ts";
import { scenario } from "../support/scenario.ts";
import { SEED } from "../support/seed.ts";

for (const incident of [SEED, SEED + 1].map(draw)) {
  const options = { kind: incident.kind.name, power: "off", main: true } as const;
  scenario(describeIncident(incident), options, async ({ lab, operator }) => {
    const { failure, harms, lies } = await runIncident(incident, lab, operator);
    expect({ failure, harms, lies }).toEqual({ failure: undefined, harms: [], lies: [] });
  });
}
