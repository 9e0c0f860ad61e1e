import { mapOf } from "../../analyze/addresses/moves.ts";
import { configMapPath, type KubeClient } from "../../clients/kubernetes.ts";
import { unique } from "../../collections.ts";
import { describeMap } from "../../formats/address.ts";
import type { Move, RoleHolder } from "../../formats/ledger.ts";
import { type ConfigMap, placeOf } from "../../formats/objects/kinds.ts";
import { followObject, type ObjectChanges, type StoredConfiguration } from "../../formats/stored-object.ts";
import type { Pod } from "../../observe/api.ts";
import { listOf } from "../../problem.ts";
import { always, none, type Operation, under } from "../operation.ts";
import { toChange, toChangeObjects, withoutIds } from "../permission.ts";
import type { Run } from "../run.ts";
import { withApi } from "../support/cluster.ts";
import { backUpObject } from "../support/object-backup.ts";

export interface RewriteConfiguration {
  readonly moves: readonly Pick<Move, "id" | "map">[];
  readonly changes: ObjectChanges;
  /** The readers restart even if nothing is rewritten. */
  readonly staleName: boolean;
  /** The names of the ConfigMaps that change. While the API is down, any may. */
  readonly affected?: readonly string[];
}

const PURPOSE = "rewrite the stored configuration";

export function describeConfigurationChanges({
  moves,
  changes,
}: Pick<RewriteConfiguration, "moves" | "changes">): string[] {
  const cores = (holders: readonly RoleHolder[]): string =>
    listOf(unique(holders.filter(({ role }) => role !== "worker").map(({ name }) => name)));
  return [
    describeMap(mapOf(moves)),
    changes.endpoint && `endpoint ${changes.endpoint}`,
    cores(changes.joined) && `lists of masters or members gain ${cores(changes.joined)}`,
    cores(changes.left) && `lists of masters or members lose ${cores(changes.left)}`,
  ].flatMap((detail) => detail || []);
}

async function rewrite(
  run: Run,
  api: KubeClient,
  stored: StoredConfiguration,
  step: RewriteConfiguration,
): Promise<void> {
  const path = configMapPath(stored);
  const object = await api.get<ConfigMap>(path);
  if (!object) return;
  const { updated, touched } = followObject(object, stored, step.moves, step.changes);
  if (updated) {
    await backUpObject(run, "configmap", object);
    await api.call("PUT", path, { body: updated });
    run.say(`  rewrote ${placeOf({ ...object, kind: "ConfigMap" })}`);
  }
  if (touched || step.staleName) await restartReaders(api, stored);
}

export async function restartReaders(api: KubeClient, stored: StoredConfiguration): Promise<void> {
  if (!stored.readers) return;
  const pods = `/api/v1/namespaces/${stored.namespace}/pods`;
  const readers = await api.list<Pod>(pods, { labelSelector: stored.readers });
  await Promise.all(readers.map(({ metadata }) => api.delete(`${pods}/${metadata.name}`)));
}

/** Makes the installer's configuration in the API follow a change. */
export const rewriteConfiguration: Operation<RewriteConfiguration> = {
  name: "rewrite-configuration",
  describe({ affected, ...rule }, { distro }) {
    const names = distro.storedConfiguration
      .filter(({ name }) => affected?.includes(name))
      .map(({ name, readers }) => (readers ? `${name} (restarting its pods)` : name));
    return under(
      "ClusterHealth",
      affected
        ? `${PURPOSE}: ${listOf(names)}`
        : `once the API answers, ${PURPOSE} that it has, and restart the pods that read it`,
      describeConfigurationChanges(rule),
    );
  },
  permissions: ({ moves, changes, staleName, affected }) =>
    toChangeObjects(
      toChange(PURPOSE, { configuration: withoutIds(moves), changes, staleName }),
      affected?.map((name) => ({ place: name, text: `rewrite ${name}` })),
    ),
  needsBackup: always,
  downtime: () => [{ note: "may restart the pods that use the objects which it rewrites" }],
  files: none,
  async run(run, step) {
    await Promise.all(
      run.observed.distro.storedConfiguration.map((stored) =>
        withApi(run, { for: `the API to take the change to ${stored.name}`, seconds: 180 }, (api) =>
          rewrite(run, api, stored, step),
        ),
      ),
    );
  },
};
