import { expect, test } from "vitest";
import { describeProblem } from "../../../provider/problem.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";

const parse = (settings) => parseDeclaration({ nodes: { m1: { address: "10.0.1.1" } }, ...settings });

test.each([
  ["30m", 30],
  [" 6 hours", 360],
  ["1d", 1440],
])("every: %s", (every, minutes) =>
  expect(parse({ backups: { every, keep: "3" } }).spec.backups).toEqual({ minutes, keep: 3, ships: false }),
);

test("false removes the schedule, also as `pulumi config set` stores it", () =>
  expect([false, "false", undefined].map((backups) => parse({ backups }).spec.backups)).toEqual([
    false,
    false,
    undefined,
  ]));

test("the command that ships is a credential, with the line breaks of a shell", () => {
  const { spec, credentials } = parse({ backups: { every: "1h", keep: 1, ship: "a --key=hidden\r\nb" } });
  expect([JSON.stringify(spec).includes("hidden"), credentials.shipCommand]).toEqual([false, "a --key=hidden\nb"]);
});

test("names may be a list or a text, in any order", () => {
  const request = (namespaces) => parse({ restoreObjects: { file: "f", namespaces } }).spec.restoreObjects;
  expect(request("b, a")).toEqual(request(["a", "b", "a"]));
});

test.each([
  [{ backups: { every: "6", keep: 1 } }, "backups.every: must be a time"],
  [{ backups: { every: 6, keep: 1 } }, "backups.every: must be a time"],
  [{ backups: { every: "1M", keep: 1 } }, "backups.every: must be a time"],
  [{ backups: { every: "0m", keep: 1 } }, "backups.every: must be a time"],
  [{ backups: { every: "1h", keep: 0 } }, "backups.keep: must be a number"],
  [{ backups: { every: "1h" } }, "must say how often, and how many"],
  [{ backups: "true" }, "kubemend:backups must be a map"],
  [{ restoreObjects: { file: "f" } }, "names nothing to restore"],
  [{ restoreObjects: { namespaces: "a" } }, "must name one snapshot"],
  [{ restoreObjects: { file: "f", namespaces: "../a" } }, "must be names of lower-case letters"],
  [{ restoreObjects: { file: "f", objects: "login" } }, "kind/namespace/name"],
])("%j is refused", (settings, cause) =>
  expect(parse(settings).problems.map(describeProblem)).toEqual([expect.stringContaining(cause)]),
);
