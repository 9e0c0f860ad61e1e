import { attempt } from "../lab/process.ts";
import { CHECKOUT } from "../lab/paths.ts";

// The product as the commit has it, so that a rebase or a change of the docs draws the same. An archive has no commit.
const { code, stdout } = await attempt(["git", "-C", CHECKOUT, "rev-parse", "HEAD:provider"]);

/** Picks the samples that CI runs. */
export const SEED = Number(process.env.KUBEMEND_SEED ?? (code === 0 ? parseInt(stdout.slice(0, 7), 16) : 1));
