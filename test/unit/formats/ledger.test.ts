import { expect, test } from "vitest";
import { readState } from "../../../provider/formats/ledger.ts";

test.each(['{"version":1,"ser', "", "null", "{}"])("the state file %j is reported as damaged", (content) => {
  expect(() => readState("/ledger.json", content)).toThrow("/ledger.json is damaged");
});

test("state from a newer kubemend is not guessed at", () => {
  expect(() => readState("/ledger.json", '{"version":99}')).toThrow("Upgrade kubemend");
});
