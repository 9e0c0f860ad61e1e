import { defineConfig } from "vitest/config";

const testsIn = (folder: string) => [`test/${folder}/**/*.test.ts`];
const limits = { testTimeout: 120_000, hookTimeout: 120_000 };

/** These replace modules or set up Pulumi's runtime, so each file needs a process of its own. */
const APART = testsIn("unit/{cli,observe,pulumi}");

const unit = [
  // The others share their modules, and with those the certificates of the clusters on paper.
  { name: "unit", include: testsIn("unit"), exclude: APART, isolate: false },
  { name: "unit-apart", include: APART },
].map((project) => ({ ...project, maxWorkers: 2 }));

const real = ["integration", "scenarios", ...(process.env.KUBEMEND_SOAK ? ["soak"] : [])].map((name) => ({
  name,
  include: testsIn(name),
  fileParallelism: false,
}));

export default defineConfig({
  test: {
    reporters: ["verbose"],
    // A lab that is kept for inspection would block the next scenario for ever.
    bail: process.env.KUBEMEND_KEEP_LAB ? 1 : 0,
    projects: [...unit, ...real].map((project, index) => ({
      // Vitest runs group 0 last.
      test: { ...project, ...limits, sequence: { groupOrder: index + 1 } },
    })),
  },
});
