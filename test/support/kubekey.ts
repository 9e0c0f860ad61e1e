// What scenarios expect of hosts that are laid out as KubeKey does.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import type { Host } from "../lab/host.ts";
import { configSample } from "../lab/kinds/kubekey/config-sample.ts";
import { ETCD_BACKUPS, ETCD_ENV } from "../lab/kinds/kubekey/etcd.ts";
import { checksumOf, HAPROXY_CONFIG, HAPROXY_MANIFEST } from "../lab/kinds/kubekey/haproxy.ts";
import { DOMAIN, hostsLine, INIT_OS, KUBELET_DROP_IN } from "../lab/kinds/kubekey/node.ts";
import type { Lab } from "../lab/lab.ts";
import { waitFor } from "../lab/wait.ts";
import type { Operator } from "./operator.ts";

export const SAMPLE = "config-sample.yaml";

export const giveSample = (lab: Lab, { folder }: Operator) => writeFileSync(join(folder, SAMPLE), configSample(lab));

export const sampleText = ({ folder }: Operator) => readFileSync(join(folder, SAMPLE), "utf8");

const commentsOf = (text: string) => text.match(/(?<=^| )#+ .*/gm);

/** The operator's config-sample.yaml lists the nodes as they are now, and has lost no comment. */
export function expectSampleTrue(lab: Lab, operator: Operator) {
  const text = sampleText(operator);
  const [cluster, second] = parseAllDocuments(text).map((document) => document.toJS());
  const expand = (entry: string) => {
    const [, stem, from, to] = /^(.*)\[(\d+):(\d+)\]$/.exec(entry) ?? [];
    return stem ? Array.from({ length: +to - +from + 1 }, (_, index) => `${stem}${+from + index}`) : [entry];
  };
  const group = (name: string) => cluster.spec.roleGroups[name].flatMap(expand).sort();
  const names = (hosts: Host[]) => hosts.map(({ name }) => name).sort();

  const listed = cluster.spec.hosts.map(({ name, address, internalAddress }) => [name, address, internalAddress]);
  expect(listed.sort()).toEqual(lab.nodes.map(({ name, address }) => [name, address, address]).sort());
  expect(group("control-plane")).toEqual(names(lab.masters));
  expect(group("etcd")).toEqual(names(lab.members));
  expect(group("worker")).toEqual(names(lab.nodes.filter((node) => !lab.masters.includes(node))));
  expect(second.kind).toBe("ClusterConfiguration");
  // A host's comment may leave with its line.
  const lasting = commentsOf(configSample(lab))!.filter((comment) => comment !== "# the first master");
  expect(commentsOf(text)).toEqual(expect.arrayContaining(lasting));
  return cluster.spec;
}

const endpointIn = (hosts: string) =>
  [...hosts.matchAll(new RegExp(`^(\\S+)\\s+${DOMAIN}$`, "gm"))].map(([, at]) => at);

export const endpointAddressOn = async (host: Host) => endpointIn(await host.readFile("/etc/hosts"))[0];

/**
 * On every node the hosts block, and the script that would write it again, list just the nodes, and the endpoint's
 * name leads to an API server: at `address`, if one is given.
 */
export async function expectHostsBlocks(lab: Lab, address?: string) {
  const wanted = lab.nodes.map(hostsLine).sort();
  const serving = address ? [address] : ["127.0.0.1", ...lab.masters.map((master) => master.address)];
  for (const node of lab.nodes) {
    for (const path of ["/etc/hosts", INIT_OS]) {
      const blocks = (await node.readFile(path)).match(/^# kubekey hosts BEGIN$[^]*?^# kubekey hosts END$/gm) ?? [];
      const where = `${path} on ${node.name}`;
      expect(blocks, where).toHaveLength(1);
      expect(blocks[0]!.match(/.*\.cluster\.local.*/g)?.sort(), where).toEqual(wanted);
      expect(serving, where).toContain(endpointIn(blocks[0]!).join());
    }
    // A container keeps the copy of /etc/hosts that it started with.
    const askAsKubeProxy = async () => {
      const [at] = endpointIn(await node.run("cat /proc/$(pgrep -nx kube-proxy)/root/etc/hosts"));
      expect(serving).toContain(at);
      await node.run(`curl -fsS -m 2 --cacert /etc/kubernetes/pki/ca.crt https://${DOMAIN}:6443/livez`);
    };
    await waitFor(`${DOMAIN} to lead to an API server on ${node.name}`, askAsKubeProxy, { seconds: 30 });
  }
}

/** The worker's haproxy lists just the masters, and its pod runs with the checksum of that list. */
export async function expectHaproxyPod(lab: Lab, worker: Host) {
  const configuration = await worker.readFile(HAPROXY_CONFIG);
  const servers = lab.masters.map(({ name, address }) => `server ${name} ${address}:6443 check check-ssl verify none`);
  expect(configuration.match(/(?<=^ *)server .*/gm)?.sort()).toEqual(servers.sort());

  const checksumIn = (pod: string) => parse(pod).metadata.annotations["cfg-checksum"];
  expect(checksumIn(await worker.readFile(HAPROXY_MANIFEST))).toBe(checksumOf(configuration));
  const mirror = () => lab.kubectl(["-n=kube-system", "get", "pod", `haproxy-${worker.name}`, "-o=yaml"]);
  await waitFor(
    `the new haproxy pod of ${worker.name}`,
    async () => checksumIn(await mirror()) === checksumOf(configuration),
    { seconds: 30 },
  );
}

export async function expectOwnKubeletFlags(node: Host) {
  expect(await node.readFile(KUBELET_DROP_IN)).toContain(`--node-ip=${node.address} --hostname-override=${node.name}`);
}

/** The member's settings and its backup script name itself, and the backup works. */
export async function expectOwnEtcdFiles(member: Host) {
  const { name, address } = member;
  const environment = (await member.readFile(ETCD_ENV)).split("\n");
  expect(environment).toContain(`ETCD_NAME=etcd-${name}`);
  expect(environment).toContain(`ETCD_LISTEN_PEER_URLS=https://${address}:2380`);
  expect(environment.join("\n").match(/(?<=ssl\/(member|admin)-)[a-z]\d/g)).toEqual(Array(6).fill(name));

  const script = await member.readFile("/usr/local/bin/kube-scripts/etcd-backup.sh");
  expect(script).toContain(`ENDPOINTS='https://${address}:2379'`);
  expect(script).toContain(`admin-${name}.pem`);
  await member.run(`systemctl start backup-etcd.service; ls ${ETCD_BACKUPS}/etcd-*/snapshot.db`);
}

/** No file of KubeKey's or Kubernetes's on any node names one of these addresses. */
export async function expectNoFileNames(lab: Lab, addresses: string[]) {
  const places = `/etc/hosts /etc/etcd.env /etc/{kubernetes,kubekey,systemd/system} /usr/local/bin/kube-scripts
    {/root,/home/*}/.kube/config /var/lib/kubelet/*.{env,yaml}`.replace("\n", "");
  const patterns = addresses.map((address) => `-e ${address}`).join(" ");
  for (const node of lab.nodes) {
    expect(await node.run(`grep -rsFw ${patterns} ${places} || true`), `on ${node.name}`).toBe("");
  }
}
