import type { Kind } from "../kind.ts";

export const OKD_KINDS: Kind[] = [];
