/** A provider outlives a killed Pulumi. Ours must not go on repairing, or hold the lock, with nobody watching. */
export function endWithPulumi(cleanUp: () => void): void {
  // Its parent is the launcher's shell, which lives on too, but only Pulumi holds the other end of its input.
  process.stdin.on("end", () => process.exit(1)).resume();
  process.stdout.on("error", () => process.exit(1));
  process.on("exit", cleanUp);
}
