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

test("plain words are read as YAML 1.1 has them, and quoted ones stay text", () => {
  const settings = readSettings("a: yes\nb: False\nc: ~\nd:\ne: 'yes'\nf: [On, nobody]\nn: &x 1\no: *x\n");
  expect(settings).toEqual({ a: "true", b: "false", c: "", d: "", e: "yes", f: ["true", "nobody"], n: "1", o: "1" });
  expect(readSettings("a: *nowhere\n")).toBeUndefined();
});

test.each(FILE_STYLES)("only the first document is read and edited in a file with %s", (_, style) => {
  for (const rest of ["---\n", "# more\n---\nserver: other\n", "...\n---\n\t- broken\n"]) {
    const before = style(`---\ncni: canal\n${rest}`);
    expect(readSettings(before)).toEqual({ cni: "canal" });
    expect(readSettings(setSetting(before, "server", "b"))).toEqual({ cni: "canal", server: "b" });
  }
});
