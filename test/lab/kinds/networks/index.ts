import type { Kind } from "../kind.ts";
import { ipv6 } from "./ipv6.ts";

export const NETWORK_KINDS: Kind[] = [ipv6];
