import { dirname } from "node:path";
import { lastLines, outcomeOf } from "../../clients/process.ts";
import { readInventory } from "../../formats/inventory/ansible.ts";
import type { ConfigMap } from "../../formats/objects/kinds.ts";
import { sh } from "../../formats/shell.ts";
import type { AnsibleState } from "../../model/ansible.ts";
import type { Observed } from "../../model/observed.ts";
import type { HostPool } from "../../observe/host-pool.ts";
import { messageOf, RepairError } from "../../problem.ts";
import { Control, PLAYBOOKS } from "./control.ts";
import { GROUP_LIST, GROUPS, hostsIn } from "./inventory.ts";
import { lookUp, readAnswers } from "./resolvers.ts";

export const GROUP_NAMESPACE = "openshift-node";
export const GROUP_KEY = "node-config.yaml";

async function observeControl(pool: HostPool, observed: Observed): Promise<Omit<AnsibleState, "groups" | "answers">> {
  try {
    const control = new Control(pool);
    const { content, fault } = observed.inventory ?? {};
    if (content === undefined) throw new RepairError(`${control.inventory} cannot be read: ${fault}`);
    const inventory = readInventory(content);
    const { code, stdout, stderr } = await outcomeOf(
      control.start(sh`
        command -v ansible-playbook >/dev/null || echo missing ansible-playbook
        for path in ${Object.values(PLAYBOOKS)}; do [ -f ${control.playbooks}/$path ] || echo missing ${control.playbooks}/$path; done
        folder=${`${dirname(control.inventory)}/group_vars`}
        if [ -e "$folder" ]; then grep -Rq ${`^${GROUP_LIST}:`} "$folder" && echo apart || [ $? = 1 ]; fi`),
    );
    if (code !== 0)
      throw new RepairError(`what lies beside it cannot be read: ${lastLines(stderr, 1) || "the command broke off"}`);
    return {
      inventory,
      missing: stdout.match(/(?<=^missing ).*/gm) ?? [],
      groupsDefinedApart: /^apart$/m.test(stdout),
    };
  } catch (error) {
    return { fault: messageOf(error).replace(/\.$/, ""), missing: [], groupsDefinedApart: false };
  }
}

async function observeGroups(pool: HostPool, { apiServers: [master] }: Observed): Promise<AnsibleState["groups"]> {
  const path = `/api/v1/namespaces/${GROUP_NAMESPACE}/configmaps`;
  const maps = master ? await pool.withApi(master, (api) => api.list<ConfigMap>(path)) : [];
  return Object.fromEntries(
    maps.flatMap(({ metadata, data }) => (data?.[GROUP_KEY] ? [[metadata.name, data[GROUP_KEY]]] : [])),
  );
}

export async function observeOkd(pool: HostPool, observed: Observed): Promise<AnsibleState> {
  const [control, groups] = await Promise.all([observeControl(pool, observed), observeGroups(pool, observed)]);
  const { inventory } = control;
  const staged = inventory ? GROUPS.flatMap((group) => hostsIn(inventory, `new_${group}`)) : [];
  const isBlank = (name: string): boolean =>
    Object.keys(observed.hosts[name]?.components ?? { off: true }).length === 0;
  const names = pool.spec.nodes.flatMap(({ name, roles }) =>
    roles.length > 0 && (isBlank(name) || staged.includes(name)) ? name : [],
  );
  const answers = await Promise.all(
    (names.length > 0 ? observed.apiServers : []).map(
      async (master) => [master, readAnswers(await pool.connection(master).run(lookUp(names, true)))] as const,
    ),
  );
  return { ...control, groups, answers: Object.fromEntries(answers) };
}
