import { posix } from "node:path";
import { present } from "../../collections.ts";
import { splitHostPort } from "../../formats/address.ts";
import { etcdFlagsFromEnvironment, type Flags } from "../../formats/flags.ts";
import { readStaticPod } from "../../formats/static-pod.ts";
import { readYaml } from "../../formats/text.ts";
import { readUnit } from "../../formats/unit.ts";
import type { Component, Components } from "../../model/component.ts";
import type { Probe } from "../../model/probe.ts";

export const OKD = "OKD 3";
export const MASTER_FOLDER = "/etc/origin/master";
export const NODE_FOLDER = "/etc/origin/node";
export const PODS = `${NODE_FOLDER}/pods`;
export const MASTER_CONFIG = `${MASTER_FOLDER}/master-config.yaml`;
export const NODE_CONFIG = `${NODE_FOLDER}/node-config.yaml`;
/** In use until the node has got its group's configuration. */
const FIRST_NODE_CONFIG = `${NODE_FOLDER}/bootstrap-node-config.yaml`;
export const CLIENT_CERTIFICATE = `${NODE_FOLDER}/certificates/kubelet-client-current.pem`;
/** The resolvers that a node's own dnsmasq asks. */
export const UPSTREAM_RESOLVERS = `${NODE_FOLDER}/resolv.conf`;
export const ETCD_CONFIG = "/etc/etcd/etcd.conf";
/** What the playbooks sign with, on the inventory's first master and first etcd host. */
export const MASTER_CA = [`${MASTER_FOLDER}/ca.key`, `${MASTER_FOLDER}/ca.serial.txt`];
export const ETCD_CA = ["/etc/etcd/ca/ca.crt", "/etc/etcd/ca/ca.key"];
/** Where the etcd CA's host keeps what it has signed, and the note of a host that has the CA without that folder. */
export const ETCD_SIGNED = "/etc/etcd/generated_certs";
export const NOTHING_SIGNED = "origin-nothing-signed";

const unitsOf = (part: string): string[] => [`origin-${part}`, `atomic-openshift-${part}`];
export const NODE_UNITS = unitsOf("node");
export const MASTER_UNITS = [...unitsOf("master-api"), ...unitsOf("master-controllers")];

export interface NodeConfig {
  readonly nodeName?: string;
  readonly nodeIP?: string;
  readonly masterKubeConfig?: string;
  readonly kubeletArguments?: Readonly<Record<string, readonly string[]>>;
}

interface MasterConfig {
  readonly servingInfo?: { bindAddress?: string; certFile?: string; keyFile?: string; clientCA?: string };
  readonly kubernetesMasterConfig?: { masterIP?: string };
}

function nodeUnitOf(host: Probe): string | undefined {
  return NODE_UNITS.find((unit) => unit in host.units);
}

export function sysconfigOf(host: Probe): string {
  return `/etc/sysconfig/${nodeUnitOf(host)}`;
}

function environmentAt(host: Probe, path: string): Flags {
  return readUnit([], present([host.files[path]?.content])).environment;
}

export function groupOf(host: Probe): string | undefined {
  return environmentAt(host, sysconfigOf(host)).BOOTSTRAP_CONFIG_NAME;
}

/** Such as 3.11. The API would tell only Kubernetes' version, and only while it is up. */
export function versionOf(host: Probe): string | undefined {
  return /^v?(\d+\.\d+)/.exec(environmentAt(host, sysconfigOf(host)).IMAGE_VERSION ?? "")?.[1];
}

export function nodeConfigOf({ files }: Probe): NodeConfig | undefined {
  return readYaml<NodeConfig>((files[NODE_CONFIG] ?? files[FIRST_NODE_CONFIG])?.content ?? "");
}

function flagsOf(values: Record<string, string | undefined>): Flags {
  return Object.fromEntries(Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : [])));
}

function component(given: Omit<Component, "files" | "mounts">): Component {
  const named = Object.values(given.flags).filter((value) => value.startsWith("/"));
  return { ...given, mounts: [], files: [...given.definition, ...named] };
}

function podNamed({ files }: Probe, name: string): { path: string; image: string } | undefined {
  const pods = Object.entries(files).flatMap(([path, { content }]) => {
    const pod = posix.dirname(path) === PODS ? readStaticPod(content) : undefined;
    return pod?.name === name ? [{ path, image: pod.image }] : [];
  });
  return pods.sort((left, right) => left.path.length - right.path.length)[0];
}

function etcdPod(host: Probe): Component | undefined {
  const pod = podNamed(host, "master-etcd");
  if (!pod || !(ETCD_CONFIG in host.files)) return undefined;
  const flags = etcdFlagsFromEnvironment(environmentAt(host, ETCD_CONFIG));
  return component({
    name: "etcd",
    program: "etcd",
    image: pod.image,
    kubeletUnit: nodeUnitOf(host),
    dataDir: flags["data-dir"]?.replace(/\/$/, ""),
    flags,
    definition: [pod.path, ETCD_CONFIG],
  });
}

/** One program runs as the API server, and once more as both controllers: in pods from 3.10, and under systemd before. */
function masterPart(host: Probe, name: Component["name"], part: "api" | "controllers"): Component | undefined {
  const config = readYaml<MasterConfig>(host.files[MASTER_CONFIG]?.content ?? "");
  const unit = unitsOf(`master-${part}`).find((one) => one in host.units);
  const runs = podNamed(host, `master-${part}`)
    ? { kubeletUnit: nodeUnitOf(host), process: { program: "openshift", argument: part } }
    : unit && { unit };
  if (!config?.servingInfo || !runs) return undefined;
  const { bindAddress = "", certFile, keyFile, clientCA } = config.servingInfo;
  const path = (file: string | undefined): string | undefined => file && posix.resolve(MASTER_FOLDER, file);
  const listener = splitHostPort(bindAddress);
  const flags = flagsOf({
    "advertise-address": config.kubernetesMasterConfig?.masterIP,
    "bind-address": listener?.host,
    "secure-port": listener && String(listener.port),
    "tls-cert-file": path(certFile),
    "tls-private-key-file": path(keyFile),
    "client-ca-file": path(clientCA),
  });
  return component({
    name,
    program: "openshift",
    ...runs,
    flags: part === "api" ? flags : {},
    definition: [MASTER_CONFIG],
  });
}

function kubelet(host: Probe): Component | undefined {
  const [unit, config] = [nodeUnitOf(host), nodeConfigOf(host)];
  if (!unit || !config?.masterKubeConfig) return undefined;
  const flags = flagsOf({
    kubeconfig: posix.resolve(NODE_FOLDER, config.masterKubeConfig),
    "hostname-override": config.nodeName,
    "node-ip": config.nodeIP,
  });
  return component({ name: "kubelet", program: "hyperkube", unit, flags, definition: [NODE_CONFIG] });
}

/** The components that the configuration speaks of, with files that may not have been read yet. */
export function configuredComponents(host: Probe): Component[] {
  return present([
    etcdPod(host),
    masterPart(host, "kube-apiserver", "api"),
    masterPart(host, "kube-controller-manager", "controllers"),
    masterPart(host, "kube-scheduler", "controllers"),
    kubelet(host),
  ]);
}

export function readComponents(host: Probe, usual: Components): Components {
  const found = configuredComponents(host)
    .filter(({ flags }) => !flags.kubeconfig || flags.kubeconfig in host.files)
    .map((one) => [one.name, { ...one, files: one.files.filter((path) => path in host.files) }] as const);
  return { ...(usual.etcd && { etcd: usual.etcd }), ...Object.fromEntries(found) };
}

export const CONFIGS = [MASTER_CONFIG, NODE_CONFIG, FIRST_NODE_CONFIG];

/** A folder without its settings is a layout that has to be refused, not a blank host. */
export function isInstalled({ files, notes = {} }: Probe): boolean {
  return "origin" in notes || CONFIGS.some((path) => path in files);
}
