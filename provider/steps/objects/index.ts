import { rewriteObjects } from "../rewrite-objects.ts";
import { followObjects } from "./follow-objects.ts";
import { restartPods } from "./restart-pods.ts";
import { sweepFiles, sweepObjects } from "./sweep.ts";

export const OBJECT_PERFORMERS = {
  "follow-objects": followObjects,
  "restart-pods": restartPods,
  "rewrite-objects": rewriteObjects,
  "sweep-files": sweepFiles,
  "sweep-objects": sweepObjects,
};
