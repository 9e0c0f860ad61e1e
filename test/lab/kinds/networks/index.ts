import type { Kind } from "../kind.ts";

export const NETWORK_KINDS: Kind[] = [];
