import { describe, expect, test } from "vitest";
import { editHosts, moveHosts, readHosts } from "../../../provider/formats/hosts-file.ts";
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
