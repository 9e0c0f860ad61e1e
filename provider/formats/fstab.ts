import { editText, withoutMark } from "./text.ts";

export const FSTAB = "/etc/fstab";

const SWAP_LINE = /^[ \t]*[^#\s]\S*[ \t]+\S+[ \t]+swap(?!\S)/gm;

export function countSwaps(fstab: string): number {
  return withoutMark(fstab).match(SWAP_LINE)?.length ?? 0;
}

export function withoutSwap(fstab: string): string {
  return editText(fstab, (text) => text.replace(SWAP_LINE, "#$&"));
}
