import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    fileParallelism: false,
    reporters: ["verbose"],
    // A lab that is kept for inspection would block the next scenario for ever.
    bail: process.env.KUBEMEND_KEEP_LAB ? 1 : 0,
    projects: ["unit", "integration", "scenarios", ...(process.env.KUBEMEND_SOAK ? ["soak"] : [])].map(
      (name, index) => ({
        test: {
          name,
          testTimeout: 120_000,
          hookTimeout: 120_000,
          include: [`test/${name}/**/*.test.ts`],
          fileParallelism: false,
          // Vitest runs group 0 last.
          sequence: { groupOrder: index + 1 },
        },
      }),
    ),
  },
});
