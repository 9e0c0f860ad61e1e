import type { Kind } from "../kind.ts";

export const KUBEASZ_KINDS: Kind[] = [];
