import { expect, test } from "vitest";
import { readSettings, setSetting } from "../../../provider/formats/settings.ts";
import { FILE_STYLES } from "../support/file-styles.ts";

const file = (server) => `token: 0123\n${server} # the first\ntls-san:\n  - api.test\n`;

test.each(FILE_STYLES)("a setting is read and changed in a file with %s", (_, style) => {
  const before = style(file("server: https://a:9345"));
  expect(readSettings(before)).toEqual({ token: "0123", server: "https://a:9345", "tls-san": ["api.test"] });
  expect(setSetting(before, "server", "https://b:9345")).toBe(style(file('server: "https://b:9345"')));
  expect(readSettings(setSetting(before, "node-ip", "::1"))).toEqual({ ...readSettings(before), "node-ip": "::1" });
});

test.each([
  [`"server": 'a'\nx: y\n`, `"server": "b"\nx: y\n`],
  ["server:\nx: y\n", `server: "b"\nx: y\n`],
  ["server: # none\nx: y\n", `server: "b" # none\nx: y\n`],
  ["server: >-\n  a\nx: y\n", `server: "b"\nx: y\n`],
  [`{"server": "a", "x": "y"}`, `{"server": "b", "x": "y"}`],
  ["# server: a\n", `# server: a\nserver: "b"\n`],
])("%j is edited in place", (before, after) => expect(setSetting(before, "server", "b")).toBe(after));

test("an empty file has no settings, and a broken one is told from it", () => {
  expect(["", "---\n", "# nothing\n"].map(readSettings)).toEqual([{}, {}, {}]);
  for (const broken of ["a:\n\t- b\n", "server https://a", "- a\n", "# old Mac\ra: b\r"])
    expect(readSettings(broken)).toBeUndefined();
});
