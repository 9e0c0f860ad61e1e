import type { Run } from "../../../operations/run.ts";
import type { StepOf } from "../../../plan/step.ts";
import type { Task, TaskOf } from "../tasks.ts";
import { configureKubelet, dialMembers, dropGroup, saveGroup, switchGroup } from "./configure.ts";
import { editInventoryFile } from "./edit-inventory.ts";
import { checkNames, setNames } from "./names.ts";
import { scaleUp, uninstall } from "./playbooks.ts";

type Performer<Given> = (run: Run, node: string, task: Given) => Promise<void>;

const PERFORMERS: { [Name in Task["name"]]: Performer<TaskOf<Name>> } = {
  "check-names": checkNames,
  "configure-kubelet": configureKubelet,
  "dial-members": dialMembers,
  "drop-group": dropGroup,
  "edit-inventory": editInventoryFile,
  "save-group": saveGroup,
  "scale-up": scaleUp,
  "set-names": setNames,
  "switch-group": switchGroup,
  uninstall,
};

export function performOkdStep(run: Run, step: StepOf<"distro">): Promise<void> {
  const task = step.task as Task;
  return (PERFORMERS[task.name] as Performer<Task>)(run, step.node, task);
}
