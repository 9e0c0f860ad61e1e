import { editHosts, HOSTS_FILE } from "../../formats/hosts-file.ts";
import { editInventory } from "../../formats/inventory/ansible.ts";
import { withKubeletArguments, withMembers } from "../../installers/playbooks/configs.ts";
import { plainEdits } from "../../installers/playbooks/inventory.ts";
import { MASTER_CONFIG, NODE_CONFIG, sysconfigOf } from "../../installers/playbooks/layout.ts";
import { editRecords } from "../../installers/playbooks/resolvers.ts";
import type { Task, TaskOf } from "../../installers/playbooks/tasks.ts";
import type { HostFacts } from "../../model/host.ts";
import type { Drafts } from "../drafts.ts";
import type { Disruption, TaskEffects } from "./effects.ts";

const DISRUPTIONS: Readonly<Partial<Record<Task["name"], Disruption>>> = {
  "scale-up": { opaque: true },
  uninstall: { opaque: true },
  "switch-group": { restarts: ["kubelet"] },
  "configure-kubelet": { restarts: ["kubelet"] },
  "dial-members": { restarts: ["kube-apiserver"] },
};

function rehearseNames(drafts: Drafts, host: HostFacts, task: TaskOf<"set-names">): void {
  const node = host.name;
  const { hostname, hosts, records } = task;
  if (hostname) drafts.rewrite(node, "/etc/hostname", () => `${hostname}\n`, `${host.hostname}\n`);
  drafts.rewrite(node, HOSTS_FILE, (content) => editHosts(content, hosts, []));
  for (const path of records.files)
    drafts.rewrite(node, path, (content) => editRecords(content, records.add, records.drop));
}

export const OKD_EFFECTS: TaskEffects = {
  rehearse({ facts, spec }, drafts, { node, task: given }) {
    const [task, host] = [given as Task, facts.hosts[node]];
    // A file that a playbook has yet to write cannot be shown.
    const rewrite = (path: string, change: (content: string) => string): void =>
      host?.files[path] && drafts.rewrite(node, path, change);
    switch (task.name) {
      case "set-names":
        return host && rehearseNames(drafts, host, task);
      case "edit-inventory": {
        const change = (content: string): string => editInventory(content, plainEdits(content, task.edits));
        return drafts.rewrite(spec.inventory?.host, spec.inventory?.file ?? "", change, facts.inventory?.content);
      }
      case "switch-group":
        return (
          host && rewrite(sysconfigOf(host), (text) => text.replace(/(?<=^BOOTSTRAP_CONFIG_NAME=).*/m, task.group))
        );
      case "configure-kubelet":
        return rewrite(NODE_CONFIG, (content) => withKubeletArguments(content, task.settings));
      case "dial-members":
        return rewrite(MASTER_CONFIG, (content) => withMembers(content, task.members, task.gone));
      default:
        return;
    }
  },
  disruption: ({ task }) => DISRUPTIONS[(task as Task).name] ?? {},
};
