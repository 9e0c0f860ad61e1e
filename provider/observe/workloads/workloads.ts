import { partsOf, works } from "../../analyze/chain.ts";
import { checkIdentities } from "../../analyze/identity.ts";
import { lacksComponents } from "../../analyze/nodes.ts";
import type { KubeClient } from "../../clients/kubernetes.ts";
import { reachable } from "../../model/cluster-state.ts";
import type { Host } from "../../model/host.ts";
import type { Layout } from "../../model/layout.ts";
import type { Observed } from "../../model/observed.ts";
import type { Reading, Workloads } from "../../model/workloads.ts";
import { runsKubelet } from "../../spec/spec.ts";
import type { HostPool } from "../host-pool.ts";
import { attempted, retried } from "../retry.ts";
import { observeAddons } from "./addons.ts";
import { observeAdmission, type Reach } from "./admission.ts";
import { observeTraffic } from "./traffic.ts";

export interface Scope {
  /** The master whose API server is asked. */
  readonly server: string;
  readonly version: string;
  readonly distro: Layout;
  /** The hosts that make the calls. */
  readonly hosts: readonly Host[];
  readonly isWhole: boolean;
  /** How often each call to a Service has to be answered in a row. */
  readonly times?: number;
}

export const reachFrom =
  (pool: HostPool, server: string): Reach =>
  (host, port) =>
    pool.connection(server).canReach(host, port);

/** Writes nothing, and needs no image. */
export async function readWorkloads(pool: HostPool, scope: Scope): Promise<Workloads> {
  const { server, version, distro } = scope;
  const read = <T>(use: (api: KubeClient) => Promise<T>): Promise<Reading<T>> =>
    attempted(() => retried(() => pool.withApi(server, use)));
  const [admission, addons, traffic] = await Promise.all([
    read((api) => observeAdmission(api, version, reachFrom(pool, server))),
    distro.hasKubeadmAddons ? read(observeAddons) : { value: [] },
    read((api) => observeTraffic(pool, api, version, scope)),
  ]);
  return { admission, addons, traffic };
}

export async function observeWorkloads(pool: HostPool, observed: Observed): Promise<Workloads | undefined> {
  const { api, distro } = observed;
  if (!api) return undefined;
  const trusted = reachable({ spec: pool.spec, observed: checkIdentities(pool.spec, observed).observed });
  const isWhole = trusted.every(
    ({ node, host }) => !lacksComponents(node, observed) && partsOf(host).every((part) => works(observed, part, 0)),
  );
  const hosts = trusted.flatMap(({ node, host }) => (runsKubelet(node) && host.components.kubelet ? host : []));
  return readWorkloads(pool, { server: api.server, version: api.version, distro, hosts, isWhole });
}
