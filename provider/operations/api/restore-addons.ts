import { parseAllDocuments, stringify } from "yaml";
import { mapOf } from "../../analyze/addresses/moves.ts";
import { adminKubeconfigPath, apiPortOf } from "../../analyze/host/endpoints.ts";
import { runtimeSocketOf } from "../../analyze/runtime.ts";
import { lostAddons, notedAddons } from "../../analyze/workloads/addons.ts";

import type { KubeClient } from "../../clients/kubernetes.ts";
import { present } from "../../collections.ts";
import { mapAddresses } from "../../formats/address.ts";
import { setServer } from "../../formats/kubeconfig.ts";
import type { WorkingAddons } from "../../formats/last-working.ts";
import {
  annotated,
  type ApiObject,
  collectionPath,
  type Kind,
  objectPath,
  placeOf,
} from "../../formats/objects/kinds.ts";
import { type AddonName, KUBEADM_ADDONS } from "../../formats/objects/kubeadm-addons.ts";
import { matchesAny } from "../../formats/paths.ts";
import { sh } from "../../formats/shell.ts";
import { MOVE_ANNOTATION } from "../../formats/stored-object.ts";
import { fromUtf8, withoutMark } from "../../formats/text.ts";
import { widenPath } from "../../model/layout.ts";
import type { IncompleteAddon } from "../../model/workloads.ts";
import { clusterConfigurationIn, observeAddons } from "../../observe/workloads/addons.ts";
import { readWorkloads } from "../../observe/workloads/workloads.ts";
import { listOf, messageOf, PermanentError } from "../../problem.ts";
import { never, none, type Operation, under } from "../operation.ts";
import { toChange } from "../permission.ts";
import type { Run } from "../run.ts";
import { nodesWith } from "../support/cluster.ts";
import { withServer } from "../support/workloads.ts";

export interface RestoreAddons {
  readonly names: readonly AddonName[];
  /** Missing if the step has to look for itself. */
  readonly seen?: { readonly missing: readonly Kind[]; readonly isNoted: boolean };
}

const titlesOf = (names: readonly AddonName[]): string => listOf(names.map((name) => KUBEADM_ADDONS[name].title));

function documentsIn<T>(text: string): T[] {
  return parseAllDocuments(text).flatMap(
    (document) => (document.errors.length === 0 && (document.toJS() as T | null)) || [],
  );
}

/** With the addresses of today. */
function fromNotes({ ledger }: Run, notes: WorkingAddons, name: AddonName): ApiObject[] | undefined {
  const moves = (ledger?.moves ?? []).filter(({ id }) => id > notes.move);
  const endpoint = moves.findLast((move) => move.endpoint)?.endpoint?.to;
  const follow = (key: string, value: string): string => {
    const mapped = mapAddresses(value, mapOf(moves));
    return endpoint && key.startsWith("kubeconfig") ? setServer(mapped, `https://${endpoint}`) : mapped;
  };
  return notes.addons[name]?.map(({ data, ...object }) => ({
    ...object,
    data: data && Object.fromEntries(Object.entries(data).map(([key, value]) => [key, follow(key, value)])),
  }));
}

/** kubeadm keeps kube-proxy's settings nowhere but in the ConfigMap, so only the file that it was given still has them. */
async function fromKubeadm(run: Run, api: KubeClient, server: string, name: AddonName): Promise<ApiObject[]> {
  const host = run.pool.host(server);
  const cluster = await clusterConfigurationIn(api);
  if (!cluster)
    throw new PermanentError(`kubeadm cannot make ${name}, since the ConfigMap kubeadm-config is gone too.`);
  const init = {
    apiVersion: cluster.apiVersion,
    kind: "InitConfiguration",
    localAPIEndpoint: {
      advertiseAddress: host.components["kube-apiserver"]?.flags["advertise-address"],
      bindPort: apiPortOf(host),
    },
    nodeRegistration: { name: server, criSocket: `unix://${runtimeSocketOf(host)}` },
  };
  const proxy = nodesWith(run, "control-plane")
    .flatMap((master) => Object.entries(run.pool.host(master).files))
    .filter(([path]) => matchesAny(path, host.layout.installerFiles))
    .flatMap(([, { content }]) => documentsIn<{ kind?: string }>(fromUtf8(withoutMark(content))))
    .find(({ kind }) => kind === "KubeProxyConfiguration");
  const settings = present([init, cluster, proxy])
    .map((document) => stringify(document))
    .join("---\n");
  const script = sh`${widenPath(run.pool.distros)}
    printf %s ${settings} | kubeadm init phase addon ${name} --print-manifest --config /dev/stdin --kubeconfig ${adminKubeconfigPath(host) ?? ""}`;
  const printed = await run.pool
    .connection(server)
    .run(script)
    .catch((error: unknown) => {
      throw new PermanentError(`kubeadm could not print ${name}. ${messageOf(error)}`);
    });
  return documentsIn<ApiObject>(printed).filter(({ kind }) => kind);
}

async function restore(run: Run, api: KubeClient, server: string, { name, missing }: IncompleteAddon): Promise<void> {
  const notes = notedAddons(run.spec, run.observed.hosts, run.ledger?.cluster ?? "");
  const objects = (notes && fromNotes(run, notes, name)) ?? (await fromKubeadm(run, api, server, name));
  const { workload } = KUBEADM_ADDONS[name];
  // What shows the loss comes last, so that a run that is killed leaves it to the next.
  const rank = ({ kind }: ApiObject): number => (kind === workload ? 2 : Number(missing.includes(kind)));
  const mark = { [MOVE_ANNOTATION]: String(run.ledger?.moves.at(-1)?.id ?? 0) };
  for (const object of objects.toSorted((left, right) => rank(left) - rank(right))) {
    const isSpared = ["Service", "ConfigMap"].includes(object.kind) && !missing.includes(object.kind);
    if (isSpared || (await api.get(objectPath(object)))) continue;
    await api.call("POST", collectionPath({ ...object, namespace: object.metadata.namespace }), {
      body: annotated(object, mark),
    });
    run.say(`  made ${placeOf(object)}`);
  }
}

/** Makes only what is missing, and overwrites nothing. */
export const restoreAddons: Operation<RestoreAddons> = {
  name: "restore-addons",
  describe: ({ names, seen }) =>
    under(
      "ClusterHealth",
      seen
        ? `make the ${listOf(seen.missing)} of ${titlesOf(names)} again, ${seen.isNoted ? "as at the last `up`" : "from kubeadm; settings that are left nowhere get its defaults"}`
        : `once the API answers, make ${titlesOf(names)} again as at the last \`up\`, if lost`,
    ),
  permissions: ({ names }) => names.map((name) => toChange(`make ${name} again`, { restoreAddon: name })),
  needsBackup: never,
  downtime: none,
  files: none,
  run: (run, { names, seen }) =>
    withServer(run, { for: `the API to take ${titlesOf(names)}`, seconds: 180 }, async (api, scope) => {
      const incomplete = (await observeAddons(api)).filter(
        ({ name, replacedBy }) => names.includes(name) && !replacedBy,
      );
      const lost = seen || incomplete.length === 0 ? incomplete : lostAddons(await readWorkloads(run.pool, scope));
      for (const addon of lost.filter(({ name }) => names.includes(name))) await restore(run, api, scope.server, addon);
    }),
};
