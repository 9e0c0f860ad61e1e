import type { Kind } from "../kind.ts";

export const RKE2_KINDS: Kind[] = [];
