import type { Kind } from "../kind.ts";
import { ipv6 } from "./ipv6.ts";
import { routed } from "./routed.ts";

export const NETWORK_KINDS: Kind[] = [ipv6, routed];
