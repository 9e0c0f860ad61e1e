import { expect, test } from "vitest";
import { assertPlatform } from "../../../provider/spec/platform.ts";

test("Windows is told to use WSL", () => {
  expect(() => assertPlatform("win32")).toThrow("in WSL");
  expect(() => assertPlatform("darwin")).not.toThrow();
});
