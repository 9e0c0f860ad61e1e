import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { readLeaders } from "../../../provider/observe/api.ts";
import { confirmLeaders } from "../../../provider/observe/leaders.ts";
import { standInApi } from "../support/stand-in-api.ts";

vi.mock("node:timers/promises", () => ({ setTimeout: async (time) => void vi.setSystemTime(Date.now() + time) }));
beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"] }));
afterEach(() => void vi.useRealTimers());

const LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler";

/** The holder has been gone for a minute. The candidate on master2 takes over after `elected` seconds. */
async function watch({ duration = 15, elected = Infinity, runs = true }) {
  const start = Date.now();
  const record = (holderIdentity, time) => ({
    spec: { holderIdentity, renewTime: new Date(time).toISOString(), leaseDurationSeconds: duration },
  });
  const api = await standInApi({
    [LEASE]: () => [
      200,
      Date.now() - start < elected * 1000 ? record("master1_a", start - 60_000) : record("master2_b", Date.now()),
    ],
  });
  const host = { hostname: "master2", components: {}, startedAt: runs ? { "kube-scheduler": start } : {} };
  const leaders = await confirmLeaders(api, await readLeaders(api), [host]);
  return { leaders: leaders.map(({ hostname }) => hostname), seconds: (Date.now() - start) / 1000 };
}

test.each([
  [15, 2],
  [15, 19],
  [15, 21],
  [60, 64],
])("a stand-in's lease of %i s that is taken over after %i s has a leader", async (duration, elected) => {
  expect(await watch({ duration, elected })).toEqual({ leaders: ["master2"], seconds: elected });
});

test("a stand-in's lease that nobody takes over has no leader, once an election would have ended", async () => {
  expect(await watch({})).toEqual({ leaders: [], seconds: 21 });
  expect(await watch({ duration: 86_400 })).toEqual({ leaders: [], seconds: 156 });
});

test("a stand-in's lease is not watched while no candidate runs", async () => {
  expect(await watch({ runs: false })).toEqual({ leaders: [], seconds: 0 });
});
