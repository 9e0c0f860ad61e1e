import { PARKED_FOLDER, PARKED_SUMS } from "../../formats/ledger.ts";
import { shellFile } from "../../scripts/load.ts";

/** Defines `replace`, `park` and the functions that they are made of. */
export const DEFINE_REPLACE = shellFile("replace.sh", { PARKED_FOLDER, PARKED_SUMS });
