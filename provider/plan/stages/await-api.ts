import { ownerOf } from "../../model/resources.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { type Step, step } from "../step.ts";

export function awaitApiStep(node: NodeSpec): Step {
  return step(
    { kind: "await-api", node: node.name },
    ownerOf(node, "control-plane"),
    "wait until its API server is ready",
  );
}
