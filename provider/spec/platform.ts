import { RepairError } from "../problem.ts";

/** Its OpenSSH cannot share a login between commands, and every step needs that. */
export function assertPlatform(platform: string = process.platform): void {
  if (platform === "win32")
    throw new RepairError("kubemend does not run on Windows itself. Run it, and Pulumi, in WSL.");
}
