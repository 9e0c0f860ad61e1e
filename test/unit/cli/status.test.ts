import { stripVTControlCharacters } from "node:util";
import { afterEach, expect, test, vi } from "vitest";
import { describeStatus } from "../../../provider/cli/status/describe.ts";
import { summarise } from "../../../provider/cli/status/summary.ts";
import { printable } from "../../../provider/report/printable.ts";
import { Cluster } from "../support/cluster.ts";
import { readingOf } from "../support/readings.ts";

const textOf = (reading) => describeStatus(summarise(reading), reading.plan);
afterEach(() => vi.unstubAllEnvs());

test("a healthy cluster has a leader, and its certificates' expiry", () => {
  const summary = summarise(readingOf(new Cluster()));
  expect(summary).toMatchObject({ healthy: true, leader: "master1", endpoint: "10.0.1.100:6443", findings: [] });
  expect(summary.members.map(({ state }) => state)).toEqual(["leader", "follower", "follower"]);
  expect(summary.nodes[0]).toMatchObject({ name: "lb", ssh: "ok", etcd: null, api: null, certificates: [] });
  expect(summary.nodes[1].certificates[0].daysLeft).toBeGreaterThan(360);
});

test("the table tells a blank master, one that is off, and expired certificates", () => {
  const cluster = new Cluster({ masters: 5 }).wipe("master2").powerOff("master3");
  cluster.now += 400 * 86_400_000;
  const text = stripVTControlCharacters(textOf(readingOf(cluster)));
  expect(text).toMatch(/^master1 +10\.0\.1\.1 +etcd,control-plane +ok +leader +ready +Ready +expired +\d+ d$/m);
  expect(text).toMatch(/^master3 .* no answer +unknown +unknown +NotReady +- +-$/m);
  expect(text).toMatch(/^master2 +a2 +master2 +https:\/\/10\.0\.1\.2:2380 +lost$/m);
  expect(text).toContain("- master2 is blank");
});

test("colour shifts no column", () => {
  const reading = readingOf(new Cluster().wipe("master2"));
  vi.stubEnv("NO_COLOR", undefined);
  vi.stubEnv("FORCE_COLOR", "1");
  const coloured = textOf(reading);
  vi.stubEnv("FORCE_COLOR", "0");
  expect(coloured).toContain("\x1b[31mdown\x1b[39m");
  expect(stripVTControlCharacters(coloured)).toBe(textOf(reading));
});

test("what a host says cannot steer the terminal, and survives in JSON", () => {
  const cluster = new Cluster();
  const name = "a\x1b]0;title\x07\x9b2J";
  cluster.members.push({ id: "f", name, peerUrls: ["https://10.0.1.9:2380"], learner: false });
  const reading = readingOf(cluster);
  vi.stubEnv("FORCE_COLOR", "0");
  const json = printable(JSON.stringify(summarise(reading)));
  expect(textOf(reading) + json).not.toMatch(/(?!\n)\p{Cc}/u);
  expect(JSON.parse(json)).toMatchObject({ healthy: false, members: { 3: { name, node: null, state: "unknown" } } });
});
