import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readSettings, setSetting } from "../../../provider/formats/settings.ts";
import { comment, forAll, oneOf, some, style } from "../support/arbitraries.ts";

const NAMES = ["server", "server-name", "token", "tls-san"];
const WRITTEN = [
  " plain",
  ' "quoted"',
  " 'a # b'",
  " voil\xC3\xA0",
  "",
  " [a, b]",
  "\n- a\n- b",
  "\n  - a",
  " |\n  a\n  b",
  " >-\n  a",
];

const block = (pairs, comment) =>
  pairs.map(([name, value]) => `${name}:${value}`.replace(/$/m, () => comment)).join("\n");
const LAYOUTS = {
  "a block": (pairs, comment) => `${block(pairs, comment)}\n# last\n`,
  "an indented block": (pairs, comment) => `${block(pairs, comment).replace(/^/gm, "  ")}\n`,
  "a document with markers": (pairs, comment) => `---\n${block(pairs, comment)}\n...\n`,
  JSON: (pairs) => `${JSON.stringify(Object.fromEntries(pairs.map(([name]) => [name, "old"])), null, 2)}\n`,
};

const text = fc.string({ unit: oneOf(..."a1:#'\"\\ \n-[{*&é密à") });
const cases = {
  pairs: fc
    .tuple(some(NAMES), fc.array(oneOf(...WRITTEN), { minLength: 4 }))
    .map(([names, values]) => names.map((name, index) => [name, values[index]])),
  name: oneOf(...NAMES, "odd: name\nsecond"),
  value: fc.oneof(text, fc.array(text, { maxLength: 2 })),
  comment,
  style,
};

test.each(Object.entries(LAYOUTS))(
  "in %s, any setting reads back, and the others stay as they are written",
  (_, layout) =>
    forAll(cases, ({ pairs, name, value, comment, style }) => {
      const before = style(`${layout(pairs, comment)}# end\n`);
      const edited = setSetting(before, name, value);
      expect(readSettings(edited)).toEqual({ ...readSettings(before), [name]: value });
      expect(setSetting(edited, name, value)).toBe(edited);
      const others = before
        .split(/\r?\n/)
        .filter((line) => /^\W*(\w[\w-]*)"?:/.test(line) && !line.match(`${name}"?:`));
      for (const line of [...others, "# end"]) expect(edited).toContain(line);
    }),
);
