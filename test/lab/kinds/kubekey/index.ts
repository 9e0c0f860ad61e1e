import type { Kind } from "../kind.ts";

export const KUBEKEY_KINDS: Kind[] = [];
