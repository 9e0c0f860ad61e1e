import { rewriteObjects } from "../rewrite-objects.ts";

export const OBJECT_PERFORMERS = { "rewrite-objects": rewriteObjects };
