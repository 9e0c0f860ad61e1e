import { expect, test } from "vitest";
import { countSwaps, withoutSwap } from "../../../provider/formats/fstab.ts";
import { FILE_STYLES } from "../support/file-styles.ts";

const LINES = [
  ["#", "/swap.img\tnone\tswap\tsw\t0\t0"],
  ["", "# /old none swap sw 0 0"],
  ["", "UUID=1 /swap ext4 defaults 0 2"],
  ["", "/dev/swap /mnt swapfs defaults"],
  ["#", "  LABEL=a swap swap"],
];

test.each(FILE_STYLES)("with %s, only the lines of swap become comments", (_, styled) => {
  const fstab = styled(LINES.map(([, line]) => `${line}\n`).join(""));
  expect(countSwaps(fstab)).toBe(2);
  expect(withoutSwap(fstab)).toBe(styled(LINES.map((parts) => `${parts.join("")}\n`).join("")));
});
