import { attempt } from "../lab/process.ts";
import { CHECKOUT } from "../lab/paths.ts";

// The commit's tree, so that a rebase that changes no file draws the same. An archive has no commit.
const { code, stdout } = await attempt(["git", "-C", CHECKOUT, "rev-parse", "HEAD^{tree}"]);

/** Picks the samples that CI runs. */
export const SEED = Number(process.env.KUBEMEND_SEED ?? (code === 0 ? parseInt(stdout.slice(0, 7), 16) : 1));
