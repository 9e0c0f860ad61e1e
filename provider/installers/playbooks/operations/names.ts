import { kubeconfigAt } from "../../../analyze/host/certificates.ts";
import { adminKubeconfigPath } from "../../../analyze/host/endpoints.ts";
import { hostOf, isHostAddress, parseAddress } from "../../../formats/address.ts";
import type { Machine } from "../../../formats/balancer.ts";
import { editHosts, HOSTNAME_FILE, HOSTS_FILE, type HostsEntry, readHosts } from "../../../formats/hosts-file.ts";
import { sh } from "../../../formats/shell.ts";
import type { ClusterState } from "../../../model/cluster-state.ts";
import type { Host } from "../../../model/host.ts";
import type { Write } from "../../../operations/files/targets.ts";
import { changeHost } from "../../../operations/files/write.ts";
import { never, none, onNode, type Operation, unlessWorker } from "../../../operations/operation.ts";
import { toChangeOn } from "../../../operations/permission.ts";
import { nodesWith } from "../../../operations/support/cluster.ts";
import { ensure, waitFor } from "../../../operations/support/wait.ts";
import { editRecords, lookUp, readAnswers, RESOLV_CONF, withNameservers } from "../resolvers.ts";

export interface SetNames {
  readonly node: string;
  readonly hostname?: string;
  readonly hosts: readonly HostsEntry[];
  readonly nameservers: readonly string[];
  readonly records: {
    readonly files: readonly string[];
    readonly add: readonly Machine[];
    readonly drop: readonly string[];
  };
}

export function entriesOn(host: Host): HostsEntry[] {
  return readHosts(host.files[HOSTS_FILE]?.content ?? "").filter(({ address }) => isHostAddress(address));
}

export function describeNames(
  { node, hostname, hosts, nameservers, records }: SetNames,
  { observed }: ClusterState,
): string[] {
  const host = observed.hosts[node];
  const known = (host ? entriesOn(host) : []).flatMap((entry) => entry.names);
  const added = hosts.flatMap((entry) => entry.names).filter((name) => !known.includes(name));
  const changes = [...records.add.map(({ name }) => `add ${name}`), ...records.drop.map((name) => `drop ${name}`)];
  return [
    hostname && `hostname: ${host?.hostname} => ${hostname}`,
    added.length > 0 && `${HOSTS_FILE}: add ${added.join(", ")}`,
    nameservers.length > 0 && `/etc/resolv.conf: ask ${nameservers.join(", ")}`,
    ...records.files.map((path) => `${path}: ${changes.join(", ")}`),
    host?.units.dnsmasq?.active && "have dnsmasq read its files again",
  ].flatMap((detail) => detail || []);
}

export interface CheckNames {
  readonly node: string;
  readonly address: string;
}

const FOR_ALL_TO_READ = { mode: "644", owner: "0:0" };

export const setNames: Operation<SetNames> = {
  name: "set-names",
  describe: (args, cluster) => onNode(cluster, args.node, "host", "update its names", describeNames(args, cluster)),
  permissions: ({ node, hostname, hosts, nameservers, records }) => [
    toChangeOn(node, "update the names", { hostname, hosts, nameservers, records }),
  ],
  needsBackup: unlessWorker,
  downtime: none,
  files({ node, hostname, hosts, records }, preview, { observed }) {
    if (hostname) preview.rewrite(node, HOSTNAME_FILE, () => `${hostname}\n`, `${observed.hosts[node]?.hostname}\n`);
    preview.rewrite(node, HOSTS_FILE, (content) => editHosts(content, hosts, []));
    for (const path of records.files)
      preview.rewrite(node, path, (content) => editRecords(content, records.add, records.drop));
  },
  async run(run, task) {
    const { node, hostname, hosts, nameservers, records } = task;
    const { files, units } = await run.pool.read(node, { files: [HOSTNAME_FILE, RESOLV_CONF] });
    const edited = (path: string, edit: (content: string) => string): Write[] => {
      const before = files[path]?.content ?? "";
      const content = edit(before);
      return content === before ? [] : [{ path, content, like: path in files ? undefined : FOR_ALL_TO_READ }];
    };
    const writes = [
      ...edited(HOSTNAME_FILE, (content) => (hostname ? `${hostname}\n` : content)),
      ...edited(HOSTS_FILE, (content) => editHosts(content, hosts, [])),
      ...edited(RESOLV_CONF, (content) => withNameservers(content, nameservers)),
      ...records.files.flatMap((path) => edited(path, (content) => editRecords(content, records.add, records.drop))),
    ];
    // A reload reads /etc/hosts again, but not dnsmasq's own settings.
    const verb = records.files.length > 0 ? "restart" : "reload-or-restart";
    const also = sh`
    ${hostname ? sh`hostname ${hostname}` : sh``}
    ${units.dnsmasq?.active ? sh`systemctl reset-failed dnsmasq; systemctl ${verb} dnsmasq` : sh``}`;
    await changeHost(run, node, { writes, restart: [], also });
  },
};

/** The playbook would find this out only after it has installed the node, and would blame a missing request. */
export const checkNames: Operation<CheckNames> = {
  name: "check-names",
  describe: ({ node }, cluster) =>
    onNode(cluster, node, "host", "check that every host resolves its name, and that it resolves the masters'"),
  permissions: none,
  needsBackup: never,
  downtime: none,
  files: none,
  async run(run, { node, address }) {
    const { pool } = run;
    const masters = nodesWith(run, "control-plane").filter((name) => pool.host(name).components["kube-apiserver"]);
    const others = run.spec.nodes
      .filter(({ name, roles }) => name !== node && run.trusted.includes(name) && roles.length > 0)
      .map(({ name }) => name);
    const endpoints = masters
      .map((name) => pool.host(name))
      .map((host) => hostOf(kubeconfigAt(host, adminKubeconfigPath(host))?.server ?? ""));
    const needed = [...masters, ...endpoints].filter((name) => name && !parseAddress(name));
    await waitFor(run, { for: `the name ${node} to resolve`, seconds: 10 }, async () => {
      const asks = others.map(async (name) => {
        const dnsOnly = masters.includes(name);
        const found = readAnswers(await pool.connection(name).run(lookUp([node], dnsOnly)))[node] ?? [];
        const who = dnsOnly ? `the DNS of ${name}` : name;
        ensure(found.includes(address), `${who} gives ${found.join(", ") || "no address"} for it, not ${address}`);
      });
      await Promise.all(asks);
      const own = readAnswers(await pool.connection(node).run(lookUp(needed, false)));
      const unknown = needed.find((name) => !own[name]?.length);
      ensure(!unknown, `${node} cannot resolve ${unknown}`);
    });
  },
};
