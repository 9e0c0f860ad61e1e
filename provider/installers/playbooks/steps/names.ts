import { kubeconfigAt } from "../../../analyze/host/certificates.ts";
import { adminKubeconfigPath } from "../../../analyze/host/endpoints.ts";
import { hostOf, parseAddress } from "../../../formats/address.ts";
import { editHosts, HOSTS_FILE } from "../../../formats/hosts-file.ts";
import { sh } from "../../../formats/shell.ts";
import { changeHost, type Write } from "../../../operations/files/write.ts";
import type { Run } from "../../../operations/run.ts";
import { nodesWith } from "../../../operations/support/cluster.ts";
import { ensure, waitFor } from "../../../operations/support/wait.ts";
import { editRecords, lookUp, readAnswers, RESOLV_CONF, withNameservers } from "../resolvers.ts";
import type { TaskOf } from "../tasks.ts";

const HOSTNAME_FILE = "/etc/hostname";
const FOR_ALL_TO_READ = { mode: "644", owner: "0:0" };

export async function setNames(run: Run, node: string, task: TaskOf<"set-names">): Promise<void> {
  const { hostname, hosts, nameservers, records } = task;
  const { files, units } = await run.fleet.read(node, { files: [HOSTNAME_FILE, RESOLV_CONF] });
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
}

/** The playbook would find this out only after it has installed the node, and would blame a missing request. */
export async function checkNames(run: Run, node: string, { address }: TaskOf<"check-names">): Promise<void> {
  const { fleet } = run;
  const masters = nodesWith(run, "control-plane").filter((name) => fleet.host(name).components["kube-apiserver"]);
  const others = run.spec.nodes
    .filter(({ name, roles }) => name !== node && run.trusted.includes(name) && roles.length > 0)
    .map(({ name }) => name);
  const endpoints = masters
    .map((name) => fleet.host(name))
    .map((host) => hostOf(kubeconfigAt(host, adminKubeconfigPath(host))?.server ?? ""));
  const needed = [...masters, ...endpoints].filter((name) => name && !parseAddress(name));
  await waitFor(run, { for: `the name ${node} to resolve`, seconds: 10 }, async () => {
    const asks = others.map(async (name) => {
      const dnsOnly = masters.includes(name);
      const found = readAnswers(await fleet.connection(name).run(lookUp([node], dnsOnly)))[node] ?? [];
      const who = dnsOnly ? `the DNS of ${name}` : name;
      ensure(found.includes(address), `${who} gives ${found.join(", ") || "no address"} for it, not ${address}`);
    });
    await Promise.all(asks);
    const own = readAnswers(await fleet.connection(node).run(lookUp(needed, false)));
    const unknown = needed.find((name) => !own[name]?.length);
    ensure(!unknown, `${node} cannot resolve ${unknown}`);
  });
}
