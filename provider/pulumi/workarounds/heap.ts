import { setFlagsFromString } from "node:v8";

/**
 * Where memory is plentiful, V8 lets old objects grow to four times what is in use, and new ones to 128 MB, before it collects.
 * Pulumi starts the program and the provider, so neither can be given flags.
 */
export function keepHeapSmall(): void {
  setFlagsFromString("--heap-growing-percent=30");
  setFlagsFromString("--semi-space-growth-factor=1");
}
