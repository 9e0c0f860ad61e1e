import { expect, test } from "vitest";
import { closedPorts } from "../../../provider/analyze/closed-ports.ts";
import { describeProblem } from "../../../provider/problem.ts";

/** `1>2` got through, and `1|2` did not. A host that is marked with `?` has yet to join. */
const dials = (text) =>
  text.split(" ").map(([from, way, to, isJoiner]) => ({
    from: `m${from}`,
    to: `m${to}`,
    address: `10.0.1.${to}`,
    port: 2380,
    outcome: way === ">" ? "open" : "refused",
    needs: isJoiner ? undefined : { node: `m${to}`, link: "etcd" },
  }));

const closed = (n, to) => `m${n}: it listens at 10.0.1.${n}, port 2380, but ${to} cannot connect to that.`;
const shutIn = (from) => `m1: it cannot connect to port 2380 of ${from}, though something listens there.`;
const mutual = "m1 and m2 both listen at port 2380, but neither can connect to the other.";

test.each([
  ["one host lets nothing in", "2|1 3|1 1>2 1>3", [closed(1, "m2 and m3")]],
  ["one host lets nothing out", "2>1 3>1 1|2 1|3", [shutIn("m2 and m3")]],
  ["one host lets nothing in or out", "2|1 3|1 1|2 1|3", [closed(1, "m2 and m3"), shutIn("m2 and m3")]],
  ["the only member that runs is reached by one of two", "1|2 3>2", [shutIn("m2")]],
  ["two hosts let nothing in", "2|1 3|1 1|2 3|2 1>3 2>3", [closed(1, "m2 and m3"), closed(2, "m1 and m3")]],
  ["there are only two", "1|2", ["m2 listens at 10.0.1.2, port 2380, but m1 cannot connect to that."]],
  ["the only member that runs is reached by a joiner", "1|2 3>2?", [shutIn("m2")]],
  ["the only member that runs turns a joiner away too", "1|2 3|2?", [closed(2, "m1")]],
  ["the caller gets through elsewhere", "1|2 1>3", [closed(2, "m1")]],
  ["two cannot reach each other", "1|2 2|1 2|1", [mutual]],
  [
    "two cannot reach each other, and a joiner reaches only one",
    "1|2 2|1 3>1? 3|2?",
    [closed(2, "m1"), "m2: it cannot connect to port 2380 of m1, though something listens there."],
  ],
  ["two cannot reach each other, and a joiner reaches neither", "1|2 2|1 3|1? 3|2?", [mutual]],
  ["only a joiner is turned away", "1>2 2>1 3|1? 3|2?", []],
])("a closed port is laid at the right host where %s", (_, tried, said) => {
  expect(closedPorts(dials(tried)).map(({ node, found }) => describeProblem({ node, found }))).toEqual(said);
});
