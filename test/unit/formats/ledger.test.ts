import { expect, test } from "vitest";
import { emptyLedger, NO_PROGRESS, readState } from "../../../provider/formats/ledger.ts";

test.each(['{"version":1,"ser', "", "null", "{}"])("the state file %j is reported as damaged", (content) => {
  expect(() => readState("/ledger.json", content)).toThrow("/ledger.json is damaged");
});

test("state from a newer kubemend is not guessed at", () => {
  expect(() => readState("/ledger.json", '{"version":99}')).toThrow("Upgrade kubemend");
});

test.each([
  ["progress.json", { version: 1 }, "files"],
  ["progress.json", { ...NO_PROGRESS, files: { "/a": { before: null } } }, "files./a.before"],
  ["progress.json", { ...NO_PROGRESS, restart: "kubelet" }, "restart"],
  ["ledger.json", { version: 1 }, "serial"],
  ["ledger.json", NO_PROGRESS, "serial"],
  ["ledger.json", { ...emptyLedger("ca"), moves: [{ id: 1 }] }, "moves.0.map"],
  ["ledger.json", { ...emptyLedger("ca"), nodes: [] }, "nodes"],
])("a %s that holds %j is reported with the field that is wrong", (name, state, field) => {
  expect(() => readState(`/${name}`, JSON.stringify(state))).toThrow(`/${name} is damaged: its field ${field} is`);
});
