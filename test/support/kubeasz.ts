// Judges what is particular to the kubeasz kinds.
import assert from "node:assert/strict";
import { randomBytes, X509Certificate } from "node:crypto";
import type { Host } from "../lab/host.ts";
import { NFS_EXPORT, VOLUME } from "../lab/kinds/kubeasz/nfs.ts";
import { CLUSTER_FOLDER, KUBE_LB_CONF, REGISTRY_NAME, UNITS } from "../lab/kinds/kubeasz/plan.ts";
import { UNPULLED_IMAGE } from "../lab/kinds/kubeasz/registry.ts";
import type { Lab } from "../lab/lab.ts";
import { waitFor } from "../lab/wait.ts";

/** The node pulls an image by the registry's name, and the log of its pod can be read. */
export async function expectPullAndLog(lab: Lab, host: Host) {
  const name = `pulled-${randomBytes(4).toString("hex")}`;
  const overrides = JSON.stringify({ spec: { nodeName: lab.nodeName(host) } });
  const settings = [`--image=${UNPULLED_IMAGE}`, "--image-pull-policy=Always", "--restart=Never"];
  await lab.kubectl(["run", name, ...settings, `--overrides=${overrides}`, "--", "cat", "/image"]);
  const check = async () => assert.equal(await lab.kubectl(["logs", name]), "shop/web:1\n");
  await waitFor(`the log of a pulled image on ${host.name}`, check, { seconds: 40, pause: 700 });
  await lab.kubectl(["delete", "pod", name, "--wait=false"]);
}

/** Lists the export with a user-space client. The server is a stand-in. */
export const listExport = (client: Host, server: Host) =>
  client.run(`timeout 5 nfs-ls 'nfs://${server.address}${NFS_EXPORT}?version=4'`);

const deployHost = (lab: Lab) => lab.host(lab.kind.layout.adminHost!);

/** On the kind kubeasz: each worker pulls, shows logs and reaches the export, and the claim is bound to it. */
export async function expectServing(lab: Lab) {
  const server = deployHost(lab);
  const workers = lab.nodes.filter((host) => host !== server);
  await Promise.all(workers.map((host) => expectPullAndLog(lab, host)));
  for (const host of workers)
    await waitFor(`the export on ${host.name}`, () => listExport(host, server), { seconds: 10 });
  const [volume, claim] = JSON.parse(await lab.kubectl(["get", "pv,pvc", VOLUME, "-o=json"])).items;
  assert.equal(claim.status.phase, "Bound");
  assert.equal(volume.spec.claimRef.uid, claim.metadata.uid);
  assert.equal(volume.spec.nfs.server, server.address);
  assert.equal(volume.spec.persistentVolumeReclaimPolicy, "Delete");
}

/** The hosts of one section of the inventory, as `ADDRESS`, or `ADDRESS NAME` where the Node's name is given. */
export async function inventoried(lab: Lab, section: string) {
  const inventory = await deployHost(lab).readFile(`${CLUSTER_FOLDER}/hosts`);
  const [body] = inventory.split(`[${section}]\n`)[1].split(/^\[/m);
  const hosts = [...body.matchAll(/^([\d.]+)(?: .*k8s_nodename=['"]?([\w.-]+))?/gm)];
  return hosts.map(([, address, name]) => (name ? `${address} ${name}` : address)).sort();
}

/** Every list of masters, members and nodes has just these hosts. Masters are members too. */
export async function expectRosters(lab: Lab, names: { masters: string[]; workers: string[] }) {
  const [masters, workers] = [names.masters, names.workers].map((all) => all.map((name) => lab.host(name)));
  const addresses = masters.map(({ address }) => address).sort();
  const expectListed = (text: string, port: number, place: string) =>
    assert.deepEqual(text.match(new RegExp(`198\\.18\\.[\\d.]+(?=:${port})`, "g"))?.sort(), addresses, place);
  const expectInFile = async (host: Host, path: string, port: number) =>
    expectListed(await host.readFile(path), port, `${path} on ${host.name}`);

  for (const host of [...masters, ...workers]) {
    await expectInFile(host, KUBE_LB_CONF, 6443);
    await expectInFile(host, "/etc/calico/calicoctl.cfg", 2379);
    const resolved = await host.run(`getent ahostsv4 ${REGISTRY_NAME}`);
    assert.equal(resolved.split(" ")[0], deployHost(lab).address, `the registry's address on ${host.name}`);
  }
  for (const host of masters) {
    await expectInFile(host, `${UNITS}/kube-apiserver.service`, 2379);
    expectListed(await host.run("pgrep -ax kube-apiserver"), 2379, `the running API server of ${host.name}`);
  }
  const { data } = JSON.parse(await lab.kubectl(["get", "-n=kube-system", "configmap", "calico-config", "-o=json"]));
  for (const key of ["etcd_endpoints", "cni_network_config"]) expectListed(data[key], 2379, `calico-config's ${key}`);

  const named = (hosts: Host[]) => hosts.map((host) => `${host.address} ${lab.nodeName(host)}`).sort();
  const members = (await inventoried(lab, "etcd")).map((line) => line.split(" ")[0]);
  assert.deepEqual(members, addresses, "[etcd]");
  assert.deepEqual(await inventoried(lab, "kube_master"), named(masters), "[kube_master]");
  assert.deepEqual(await inventoried(lab, "kube_node"), named(workers), "[kube_node]");
}

const SEARCHED = "/etc /home /opt /root /srv /usr/local /var";
const LOGS_AND_BACKUPS = "--exclude-dir=log --exclude-dir=logs --exclude-dir=kubemend";
// containerd copies /etc/hosts for each pod. No container sees that copy, since the kubelet mounts its own.
const UNUSED = "--exclude-dir=sandboxes";

/** Each line of a text file and each certificate on the host that has one of the addresses, as `PATH:TEXT`. */
async function mentions(host: Host, addresses: string[]) {
  const patterns = addresses.map((address) => `-e ${address}`).join(" ");
  const inText = await host.run(
    `LC_ALL=C grep -rIwF ${LOGS_AND_BACKUPS} ${UNUSED} ${patterns} ${SEARCHED} || [ $? = 1 ]`,
  );
  const found: string[] = inText.match(/.+/g) ?? [];
  const certificates = await host.run("find /etc -path '/etc/kube*' -name '*.pem' ! -name '*-key.pem'");
  for (const path of certificates.match(/.+/g) ?? []) {
    const names = new X509Certificate(await host.readFile(path)).subjectAltName?.split(/, |:/) ?? [];
    found.push(...addresses.filter((address) => names.includes(address)).map((address) => `${path}:${address}`));
  }
  return found;
}

/** What still has an old address, as `HOST PATH:TEXT`, other than as the name of a Node or of an etcd member. */
export async function leftovers(lab: Lab, old: string[]) {
  const nodeNames = lab.kind.hosts.flatMap(({ node }) => (node && old.includes(node) ? [node] : []));
  const asName = nodeNames.flatMap((name) => [
    `(hostname-override=|hostnameOverride: "|system:node:|k8s_nodename=['"]?)${name}`,
    // A kubelet's certificate, and the request for it, list its Node's name.
    `^/etc/kubernetes/ssl/kubelet\\.pem:${name}$`,
    `^.*/${name}-kubelet(\\.pem:${name}|-csr\\.json: +"${name}",?)$`,
    `/${name}-kubelet[\\w.-]*:`,
  ]);
  const allowed = new RegExp([...asName, "etcd-[\\d.]+"].join("|"), "g");
  const isStale = (line: string) =>
    line
      .replace(allowed, "")
      .match(/\d+(\.\d+){3}/g)
      ?.some((one) => old.includes(one));
  const found = lab.hosts.map(async (host) =>
    (await mentions(host, old)).filter(isStale).map((line) => `${host.name} ${line}`),
  );
  return (await Promise.all(found)).flat();
}

/** The installer's copies of the certificates are sound, fit their keys and name the hosts where they are now. */
export async function expectCacheTrue(lab: Lab) {
  const holders = [
    ...lab.members.map((host) => ["etcd", host.address]),
    ...lab.masters.map((host) => ["kubernetes", host.address]),
    ...lab.nodes.map((host) => [`${lab.nodeName(host)}-kubelet`, host.address]),
  ];
  const checks = holders.map(
    ([file, address]) => `
      openssl verify -CAfile ca.pem -verify_ip ${address} ${file}.pem
      cmp <(openssl x509 -noout -pubkey -in ${file}.pem) <(openssl pkey -pubout -in ${file}-key.pem)
      grep -F '"${address}"' ${file}-csr.json`,
  );
  await deployHost(lab).run(`cd ${CLUSTER_FOLDER}/ssl; ${checks.join("")}`);
}
