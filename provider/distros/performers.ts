import { performOkdStep } from "../installers/playbooks/steps/index.ts";
import { performRke2Step } from "../installers/rke2/perform.ts";
import type { Run } from "../operations/run.ts";
import type { StepOf } from "../plan/step.ts";
import { RepairError } from "../problem.ts";

/** Apart from the adapters, so that a preview need not load them. */
const PERFORMERS: Readonly<Record<string, (run: Run, step: StepOf<"distro">) => Promise<void>>> = {
  RKE2: performRke2Step,
  "OKD 3": performOkdStep,
};

export function performOwnStep(run: Run, step: StepOf<"distro">): Promise<void> {
  const performer = PERFORMERS[step.distro];
  if (!performer) throw new RepairError(`${step.distro} has no steps of its own`);
  return performer(run, step);
}
