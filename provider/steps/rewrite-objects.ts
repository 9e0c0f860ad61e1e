import { configMapPath, type KubeClient } from "../clients/kubernetes.ts";
import { type ConfigMap, placeOf } from "../formats/objects/kinds.ts";
import { followObject, type StoredConfiguration } from "../formats/stored-object.ts";
import type { Pod } from "../observe/api.ts";
import type { Run } from "../operations/run.ts";
import { distroOfMasters, withApi } from "../operations/support/cluster.ts";
import { backUpObject } from "../operations/support/object-backup.ts";
import type { StepOf } from "../plan/step.ts";

async function rewrite(
  run: Run,
  api: KubeClient,
  stored: StoredConfiguration,
  step: StepOf<"rewrite-objects">,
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

export async function rewriteObjects(run: Run, step: StepOf<"rewrite-objects">): Promise<void> {
  await Promise.all(
    distroOfMasters(run).storedConfiguration.map((stored) =>
      withApi(run, { for: `the API to take the change to ${stored.name}`, seconds: 180 }, (api) =>
        rewrite(run, api, stored, step),
      ),
    ),
  );
}
