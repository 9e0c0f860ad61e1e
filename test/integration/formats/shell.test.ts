import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { sh } from "../../../provider/formats/shell.ts";

const AWKWARD = ["", "two words", "it's", '"', "$(echo no)", "`echo no`", "${HOME}", "*", "a\nb", "\\", "-n", "ü;&|"];

test.for(["sh", "bash"])("%s gets every text as one word, unchanged", (shell) => {
  const { source } = sh`printf '%s\0' ${AWKWARD} ${[]} ${AWKWARD.join("")} ${7}`;
  const words = execFileSync(shell, ["-c", source], { encoding: "utf8" }).split("\0");
  expect(words).toEqual([...AWKWARD, AWKWARD.join(""), "7", ""]);
});

test("scripts nest as lines, and an escaped expansion is the shell's own", () => {
  const { source } = sh`${[sh`name=${"it's"}`, sh`echo "\${name}" "\${unset:-default}"`]}`;
  expect(execFileSync("sh", ["-c", source], { encoding: "utf8" })).toBe("it's default\n");
});
