import type { KubeClient } from "../../clients/kubernetes.ts";
import { CONTROLLERS } from "../../model/component.ts";
import { type Lease, leasesIn } from "../../observe/api.ts";
import { storageKey } from "../../observe/life.ts";
import { withRole } from "../../spec/spec.ts";
import type { Run } from "../run.ts";
import { withQuorum } from "./cluster.ts";

/**
 * A killed controller keeps its lease for 15 s more, during which nothing is scheduled. It is freed only if its
 * last renewal is older than the moment by which we had ended that process, and only if nobody wrote it since.
 */
export async function freeDeadLeases(run: Run, api: KubeClient): Promise<void> {
  for (const component of CONTROLLERS) {
    const path = `${leasesIn("kube-system")}/${component}`;
    const lease = await api.get<Lease>(path);
    const { holderIdentity = "", renewTime = "" } = lease?.spec ?? {};
    const holders = Object.values(run.pool.hosts).filter(({ hostname }) =>
      holderIdentity.toLowerCase().startsWith(`${hostname}_`),
    );
    const isGone = ({ name, clockOffset, components }: (typeof holders)[number]): boolean =>
      !components[component] ||
      Date.parse(renewTime) < (run.stoppedAt.get(`${name} ${component}`) ?? -Infinity) + clockOffset;
    if (!lease || holders.length === 0 || !holders.every(isGone)) continue;
    await api
      .call("PUT", path, { body: { ...lease, spec: { ...lease.spec, holderIdentity: "" } } })
      // This only saves time, and a webhook on a worker that has yet to be repaired may block it.
      .catch(() => undefined);
  }
}

/**
 * An API server's lease in etcd keeps its address behind the Service `kubernetes` for up to half a minute after its end.
 * One that still runs there writes its lease again.
 */
export async function freeMasterLease(run: Run, node: string): Promise<void> {
  const masters = withRole(run.spec, "control-plane");
  const { address } = masters.find(({ name }) => name === node) ?? {};
  const former = (run.ledger?.moves ?? [])
    .flatMap(({ map, finished }) => (finished ? [] : Object.keys(map).filter((old) => map[old] === address)))
    .filter((old) => !masters.some((master) => master.address === old));
  if (former.length === 0) return;
  const free = (old: string): Promise<void> =>
    withQuorum(run, (etcd) => etcd.delete(storageKey(run.pool, `masterleases/${old}`)));
  // This only saves time.
  await Promise.allSettled(former.map(free));
}
