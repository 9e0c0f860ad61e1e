// What scenarios expect of hosts that are laid out as Kubespray does.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { lines, writeTree } from "../lab/files.ts";
import type { Host } from "../lab/host.ts";
import { checksumOf, PROXIES, type Proxy } from "../lab/kinds/kubespray/proxy.ts";
import type { Lab } from "../lab/lab.ts";
import { waitFor } from "../lab/wait.ts";
import type { Operator } from "./operator.ts";

export const FOLDER = "inventory/mycluster";

const asIni = (lab: Lab) => {
  const entry = ({ name, address }: Host) => `${name} ansible_host=${address} ip=${address}`;
  const plans = lab.kind.hosts.filter(({ plain }) => !plain);
  const group = (master?: boolean) =>
    plans.filter((one) => one.master === master).map(({ name }) => entry(lab.host(name)));
  return lines(
    "# The order matters.",
    "[kube_control_plane]",
    group(true),
    "",
    "[etcd:children]",
    "kube_control_plane",
    "",
    "[kube_node]",
    group(),
  );
};

const asYaml = (lab: Lab) => {
  const plans = lab.kind.hosts.filter(({ plain }) => !plain);
  const names = (master?: boolean) =>
    plans.filter((one) => one.master === master).map(({ name }) => `        ${name}:`);
  const entry = ({ name, address }) => [
    `    ${name}:`,
    ...["ansible_host", "ip", "access_ip"].map((key) => `      ${key}: ${address}`),
  ];
  const groups = Object.entries({ kube_control_plane: true, kube_node: undefined, etcd: true });
  return lines(
    "all:",
    "  hosts:",
    plans.flatMap(entry),
    "  children:",
    groups.flatMap(([group, master]) => [`    ${group}:`, "      hosts:", ...names(master)]),
  );
};

const FILES = { "inventory.ini": asIni, "hosts.yaml": asYaml };

export const inventoryText = ({ folder, config }: Operator) =>
  readFileSync(join(folder, config["kubemend:inventory"]), "utf8");

/** Gives a cluster a stack from nothing but its inventory's folder, unless an earlier scenario has. */
export async function adoptInventory(lab: Lab, operator: Operator, file: keyof typeof FILES, variables = "") {
  if (existsSync(operator.stackFile)) return;
  await writeTree(join(operator.folder, FOLDER), {
    [file]: FILES[file](lab),
    "group_vars/all/all.yml": lines("ansible_user: root", `ansible_ssh_private_key_file: ${lab.identity}`) + variables,
  });
  await operator.adoptFrom(FOLDER);
}

/** The lab's nodes as they are, which a series of scenarios changes. */
export const asItIs = (lab: Lab) => ({
  masters: lab.masters.map(({ name }) => name),
  nodes: lab.nodes.map(({ name }) => name),
});

/** Every worker's proxy lists just the masters and runs with that list, and the worker's kube-proxy gets through it. */
export async function expectProxies(lab: Lab, proxy: Proxy) {
  const { pod, settings } = PROXIES[proxy];
  for (const worker of lab.nodes.filter((node) => !lab.masters.includes(node))) {
    const text = await worker.readFile(settings);
    expect(text.match(/198\.18\.[\d.]+/g)?.sort()).toEqual(lab.masters.map(({ address }) => address).sort());
    const checksumIn = (manifest: string) => parse(manifest).metadata.annotations[`${proxy}-cfg-checksum`];
    expect(checksumIn(await worker.readFile(`/etc/kubernetes/manifests/${pod}.yml`))).toBe(checksumOf(text));
    const mirror = () => lab.kubectl(["-n=kube-system", "get", "pod", `${pod}-${worker.name}`, "-o=yaml"]);
    await waitFor(`the new ${pod} of ${worker.name}`, async () => checksumIn(await mirror()) === checksumOf(text));
    expect(await worker.readFile("/etc/kubernetes/kubelet.conf")).toMatch(/https:\/\/(localhost|127\.0\.0\.1):6443/);
    await worker.run("curl -fsSk -m 3 https://198.19.128.1/livez");
  }
  expect(await lab.kubectl(["-n=kube-system", "get", "configmap", "kube-proxy", "-o=yaml"])).toContain(
    "https://127.0.0.1:6443",
  );
  for (const master of lab.masters) expect(master.has(`/etc/kubernetes/manifests/${pod}.yml`)).toBe(false);
}

export async function expectStoredEndpoint(lab: Lab, { address }: Host) {
  const stored = (namespace: string, name: string) =>
    lab.kubectl(["-n", namespace, "get", "configmap", name, "-o=jsonpath={.data}"]);
  expect(await stored("kube-public", "cluster-info")).toContain(`server: https://${address}:6443`);
  expect(await stored("kube-system", "kubeadm-config")).toContain(`controlPlaneEndpoint: ${address}:6443`);
}

/** By member's name, its address. */
export async function membersByName(lab: Lab) {
  const listed = await lab.etcdctl(["member", "list"]);
  return Object.fromEntries(
    [...listed.matchAll(/started, (\S+), https:\/\/([\d.]+)/g)].map(([, name, at]) => [name, at]),
  );
}
