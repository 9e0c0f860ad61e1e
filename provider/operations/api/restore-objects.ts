import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type ApiObject, objectPath, placeOf } from "../../formats/objects/kinds.ts";
import { sh } from "../../formats/shell.ts";
import { always, none, type Operation, under } from "../operation.ts";
import { toRemove } from "../permission.ts";
import { warn } from "../run.ts";
import { withApi } from "../support/cluster.ts";
import { applyUpdates, resumeRecreations, settleRecreations } from "./apply.ts";
import { restartReaders } from "./rewrite-configuration.ts";

export interface RestoreObjects {
  readonly saved: readonly SavedObject[];
}

export interface SavedObject {
  readonly host: string;
  readonly path: string;
}

function placeOfSaved({ path }: SavedObject): string {
  return basename(path, ".json").replace(
    /^(\w+)\.(?:cluster\.|([^.]+)\.)/,
    (_, kind, space?: string) => `${kind}/${space ? `${space}/` : ""}`,
  );
}

/** The saved object in the live one's place. What the API server keeps for itself stays. */
function asItWas(saved: ApiObject, live: ApiObject): ApiObject {
  const { labels, annotations } = saved.metadata;
  return { ...saved, metadata: { ...live.metadata, labels, annotations }, status: live.status };
}

export const restoreObjects: Operation<RestoreObjects> = {
  name: "restore-objects",
  describe: ({ saved }) => under("ClusterHealth", "put back these objects", saved.map(placeOfSaved)),
  permissions: ({ saved }) => saved.map(({ path }) => toRemove(`put back ${path}`, { putBack: path })),
  needsBackup: always,
  downtime: none,
  files: none,
  async run(run, step) {
    const objects = await Promise.all(
      step.saved.map(
        async ({ host, path }) => JSON.parse(await run.pool.connection(host).run(sh`cat ${path}`)) as ApiObject,
      ),
    );
    await withApi(run, { for: "the API to take its objects back", seconds: 180 }, async (api) => {
      await resumeRecreations(api);
      const updates = await Promise.all(
        objects.map(async (saved) => {
          const before = await api.get<ApiObject>(objectPath(saved));
          if (!before) warn(run, `${placeOf(saved)} has been deleted since, and stays so`);
          const after = before && asItWas(saved, before);
          const differs = before && after && !isDeepStrictEqual(JSON.parse(JSON.stringify(after)), before);
          return differs ? [{ before, after, text: `put back ${placeOf(saved)}` }] : [];
        }),
      );
      await applyUpdates(run, api, updates.flat());
      const isSaved = ({ namespace, name }: { namespace: string; name: string }): boolean =>
        objects.some(
          ({ kind, metadata }) => kind === "ConfigMap" && metadata.namespace === namespace && metadata.name === name,
        );
      const { storedConfiguration } = run.observed.distro;
      for (const stored of storedConfiguration.filter(isSaved)) await restartReaders(api, stored);
    });
    await settleRecreations(run);
  },
};
