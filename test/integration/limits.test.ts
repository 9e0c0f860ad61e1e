import { spawn } from "node:child_process";
import { expect, test } from "vitest";
import { outcomeOf } from "../../provider/clients/process.ts";
import { describeProblem } from "../../provider/problem.ts";
import { parseDeclaration } from "../../provider/spec/parse.ts";
import { Cluster } from "../unit/support/cluster.ts";

test("a stack with too many nodes is refused before any host is tried", () => {
  const declare = (length) =>
    parseDeclaration({
      nodes: Object.fromEntries(
        Array.from({ length }, (_, n) => [`w${n}`, { address: `10.0.${n >> 7}.${(n % 128) + 1}` }]),
      ),
    });
  expect(declare(500).problems).toEqual([]);
  expect(declare(501)).toMatchObject({
    spec: { nodes: [] },
    problems: [{ found: expect.stringContaining("the limit is 500") }],
  });
});

test("a command that prints without end is ended", async () => {
  expect(await outcomeOf(spawn("yes"), 100_000)).toMatchObject({ flooded: true });
  expect(await outcomeOf(spawn("echo", ["fine"]), 100_000)).toMatchObject({ flooded: false, stdout: "fine\n" });
});

test("a known file that is too large to read stops a move, and nothing else", () => {
  const cluster = new Cluster();
  cluster.machines.worker1.traits = { oversized: ["/etc/hosts", "/etc/nginx/geo.mmdb"] };
  expect(cluster.plan().refusals).toEqual([]);
  const { refusals } = cluster.plan({ moved: { "10.0.1.5": "10.0.2.5" } });
  expect(refusals.map(describeProblem)).toEqual([expect.stringMatching(/^worker1: \/etc\/hosts .* 1 MiB/)]);
});
