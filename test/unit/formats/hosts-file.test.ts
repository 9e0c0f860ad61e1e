import { describe, expect, test } from "vitest";
import { editHosts, moveHosts, pointName, readHosts } from "../../../provider/formats/hosts-file.ts";
import { FILE_STYLES } from "../support/file-styles.ts";

const entry = (address, ...names) => ({ address, names });

describe.each(FILE_STYLES)("a hosts file with %s", (_, styled) => {
  test("is read without its comments, in canonical spelling", () => {
    expect(readHosts(styled("10.0.1.1\tMaster1 m1 # first\n# 10.0.1.2 old\nFD00:0::2 master2\n"))).toEqual([
      entry("10.0.1.1", "master1", "m1"),
      entry("fd00::2", "master2"),
    ]);
  });

  test("follows a swap, though one line was corrected already", () => {
    const swap = { "10.0.1.1": "10.0.1.2", "10.0.1.2": "10.0.1.1" };
    const moved = moveHosts(styled("10.0.1.2  a\n10.0.1.2\tb # second\n10.0.1.1 registry\n"), swap, {
      a: "10.0.1.2",
      b: "10.0.1.1",
    });
    expect(moved).toBe(styled("10.0.1.2  a\n10.0.1.1\tb # second\n10.0.1.2 registry\n"));
  });

  test("gains a line in the form of its peers', inside their block", () => {
    const block = (...more) =>
      ["# BEGIN", "10.0.1.1  a.cluster.local a registry # ours", ...more, "# END\n"].join("\n");
    expect(editHosts(styled(block()), [entry("10.0.1.2", "b")], [], ["a", "b"])).toBe(
      styled(block("10.0.1.2  b.cluster.local b # ours")),
    );
    expect(editHosts(styled("10.0.1.1\ta\n"), [entry("10.0.1.2", "b")], [], ["a"])).toBe(
      styled("10.0.1.1\ta\n10.0.1.2\tb\n"),
    );
  });

  test("points one name elsewhere, and leaves the others on its line", () => {
    expect(pointName(styled("10.0.1.1  api\n"), "api", "10.0.1.2")).toBe(styled("10.0.1.2  api\n"));
    expect(pointName(styled("10.0.1.1 a api\n"), "api", "10.0.1.2")).toBe(styled("10.0.1.1 a\n10.0.1.2 api\n"));
  });

  test("loses a leaver's line, unless another name needs it", () => {
    const before = "10.0.1.1 a a.example\n10.0.1.2 b registry\n";
    expect(editHosts(styled(before), [], [entry("10.0.1.1", "a"), entry("10.0.1.2", "b")])).toBe(
      styled("10.0.1.2 b registry\n"),
    );
  });
});

test("only unknown names are added, on a line of their own with the file's ending", () => {
  const added = editHosts("::1 localhost\r\n10.0.1.1 a", [entry("10.0.9.9", "a"), entry("10.0.1.2", "b")], []);
  expect(added).toBe("::1 localhost\r\n10.0.1.1 a\r\n10.0.1.2 b\r\n");
});
