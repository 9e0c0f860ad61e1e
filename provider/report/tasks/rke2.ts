import { setSetting } from "../../formats/settings.ts";
import { fileFor } from "../../installers/rke2/config.ts";
import { settingsFor } from "../../installers/rke2/inherit.ts";
import type { Task } from "../../installers/rke2/tasks.ts";
import type { Disruption, TaskEffects } from "./effects.ts";

const SERVER = ["etcd", "kube-apiserver"];

const DISRUPTIONS: Readonly<Record<Task["name"], Disruption>> = {
  retire: { stops: SERVER },
  uninstall: { stops: [...SERVER, "every pod"] },
  reset: { restarts: SERVER, awaits: SERVER },
  join: {},
  "forget-password": {},
  "send-snapshot": {},
};

export const RKE2_EFFECTS: TaskEffects = {
  rehearse({ facts, spec }, drafts, { node, task: given }) {
    const [task, host] = [given as Task, facts.hosts[node]];
    if (!("setup" in task) || !host) return;
    const { edits, template, token, settings, files } = task.setup;
    drafts.edit(node, edits);
    const source = template && drafts.template(template);
    if (!source) return;
    const shared = Object.entries(settingsFor(source, "unit" in task ? task.unit : "rke2-server", spec, host));
    const taken = [...(token ? [["token", ""] as const] : []), ...shared.filter(([name]) => settings.includes(name))];
    for (const [name, value] of taken)
      drafts.rewrite(node, fileFor(host, name), (content) => setSetting(content, name, value));
    drafts.edit(
      node,
      files.map((path) => ({ path, changes: [] })),
      source,
    );
  },
  disruption({ task: given }) {
    const task = given as Task;
    return task.name === "join" && task.unit === "rke2-server" ? { awaits: ["etcd"] } : DISRUPTIONS[task.name];
  },
};
