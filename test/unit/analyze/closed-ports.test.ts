import { expect, test } from "vitest";
import { closedPorts } from "../../../provider/analyze/closed-ports.ts";

/** `1>2` got through, and `1|2` did not. */
const dials = (text) =>
  text.split(" ").map(([from, way, to]) => ({
    from: `m${from}`,
    to: `m${to}`,
    address: `10.0.1.${to}`,
    port: 2380,
    outcome: way === ">" ? "open" : "refused",
  }));

const closed = (n, to) => `m${n}: it listens at 10.0.1.${n}, port 2380, but ${to} cannot connect to that.`;
const shutIn = (from) => `m1: it cannot connect to port 2380 of ${from}, though something listens there.`;

test.each([
  ["one host lets nothing in", "2|1 3|1 1>2 1>3", [closed(1, "m2 and m3")]],
  ["one host lets nothing out", "2>1 3>1 1|2 1|3", [shutIn("m2 and m3")]],
  ["one host lets nothing in or out", "2|1 3|1 1|2 1|3", [closed(1, "m2 and m3"), shutIn("m2 and m3")]],
  ["the only member that runs is reached by one of two", "1|2 3>2", [shutIn("m2")]],
  ["two hosts let nothing in", "2|1 3|1 1|2 3|2 1>3 2>3", [closed(1, "m2 and m3"), closed(2, "m1 and m3")]],
  ["there are only two", "1|2", [closed(2, "m1")]],
])("a closed port is laid at the right host where %s", (_, tried, said) => {
  expect(closedPorts(dials(tried)).map(({ node, found }) => `${node}: ${found}`)).toEqual(said);
});
