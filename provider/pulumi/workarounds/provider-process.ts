import { setFlagsFromString } from "node:v8";

/** A provider outlives a killed Pulumi. Ours must not go on repairing, or hold the lock, with nobody watching. */
export function endWithPulumi(cleanUp: () => void): void {
  // Where memory is plentiful, V8 lets the heap grow to four times what is in use before it collects.
  setFlagsFromString("--heap-growing-percent=30");
  // Its parent is the launcher's shell, which lives on too, but only Pulumi holds the other end of its input.
  process.stdin.on("end", () => process.exit(1)).resume();
  process.stdout.on("error", () => process.exit(1));
  process.on("exit", cleanUp);
}
