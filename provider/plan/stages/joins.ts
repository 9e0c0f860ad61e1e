import { present, unique } from "../../collections.ts";
import { HOST_SERVICES } from "../../distros/host-services.ts";
import { isHostAddress } from "../../formats/address.ts";
import { applyTextChanges } from "../../formats/change.ts";
import { HOSTS_FILE, readHosts } from "../../formats/hosts-file.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { isInside, podsOf } from "../../survey/components.ts";
import { type Component, type ComponentName, CONTROL_PLANE, type HostFacts } from "../../survey/facts.ts";
import { cloneFile, filesToCopy, mountPoints } from "../files/clone.ts";
import { describeEdit, listOf } from "../files/describe.ts";
import { changesFor, effective } from "../files/file-changes.ts";
import { runningHostService, serviceOf } from "../files/places.ts";
import { type Cloning, cloningFor, memberIdentity, templateOf } from "../files/template.ts";
import { ownerOf } from "../owner.ts";
import { missingComponents, type Situation } from "../situation/situation.ts";
import { type Copy, step, type Step } from "../step.ts";

function copyOf(cloning: Cloning, paths: readonly string[], rest: Partial<Copy> = {}): Copy {
  const files = unique(paths).map((path) => cloneFile(cloning, path));
  return { template: templateOf(cloning), files, folders: [], emptyFiles: [], enable: [], start: [], ...rest };
}

function componentsIn({ template }: Cloning, names: readonly ComponentName[]): Component[] {
  return present(names.map((name) => template.components[name]));
}

/** Everything but the files that make the components run. A file that the host uses already stays as it is. */
function supportingFiles(cloning: Cloning, components: readonly Component[]): string[] {
  const inUse = Object.values(cloning.host.components)
    .filter(({ name }) => !components.some((component) => component.name === name))
    .flatMap(({ files }) => files);
  return components
    .flatMap((component) => filesToCopy(component).filter((path) => !component.definition.includes(path)))
    .filter((path) => !inUse.includes(path));
}

function summary(cloning: Cloning, { files }: Copy): string[] {
  const signed = files.filter(({ changes }) => changes.some(({ kind }) => kind === "sign")).length;
  const usual = /^\/etc\/kubernetes\/(pki\/|manifests\/|[\w-]+\.conf$)|^\/var\/lib\/kubelet\//;
  const others = files.map(({ path }) => path).filter((path) => !usual.test(path));
  const { sibling, node } = cloning;
  return [
    `${files.length} files, ${sibling.address} => ${node.address}${signed > 0 ? `, ${signed} with a new key and certificate` : ""}`,
    ...others.map((path) => `with ${path}`),
  ];
}

/** Gives a newcomer the names that its sibling resolves through /etc/hosts. */
export function hostsStep(situation: Situation, node: NodeSpec, host: HostFacts): Step[] {
  const needed = situation.course.joining.includes(node) ? "etcd" : missingComponents(node, host)[0];
  const cloning = needed && cloningFor(situation, node, needed);
  if (!cloning || !(HOSTS_FILE in host.files)) return [];
  const followed = (of: HostFacts, owner: NodeSpec): string =>
    applyTextChanges(
      of.files[HOSTS_FILE]?.content ?? "",
      changesFor({ situation, node: owner, host: of, path: HOSTS_FILE, rosters: true }),
    );
  const add = readHosts(followed(cloning.template, cloning.sibling)).filter(({ address }) => isHostAddress(address));
  const before = followed(host, node);
  const changes = effective(before, [{ kind: "list-hosts", add, drop: [] }]);
  if (changes.length === 0) return [];
  const edit = { path: HOSTS_FILE, changes };
  const action = {
    kind: "edit",
    node: node.name,
    edits: [edit],
    restart: [],
    disable: [],
    guardQuorum: false,
  } as const;
  return [
    step(action, ownerOf(node, "host"), `take over the host names that ${cloning.template.name} knows`, [
      describeEdit(host, edit),
    ]),
  ];
}

export function kubeletStep(situation: Situation, node: NodeSpec, host: HostFacts): Step[] {
  const cloning = missingComponents(node, host).includes("kubelet")
    ? cloningFor(situation, node, "kubelet")
    : undefined;
  const kubelet = cloning?.template.components.kubelet;
  if (!cloning || !kubelet) return [];
  const kubeconfig = kubelet.flags.kubeconfig ?? "";
  const paths = [...filesToCopy(kubelet).filter((path) => path !== kubeconfig), kubeconfig];
  const copy = copyOf(cloning, paths, {
    folders: [situation.distro.manifests],
    enable: ["kubelet"],
    // A master's kubelet starts with its first static pod.
    start: node.roles.includes("control-plane") ? [] : [serviceOf(kubelet)],
  });
  const text = `set up the kubelet like ${copy.template.name}'s`;
  return [step({ kind: "install", node: node.name, copy }, ownerOf(node, "kubelet"), text, summary(cloning, copy))];
}

function memberCopy(cloning: Cloning): Copy {
  const [etcd] = componentsIn(cloning, ["etcd"]);
  if (!etcd) return copyOf(cloning, []);
  const definition = filesToCopy(etcd).filter((path) => etcd.definition.includes(path));
  const apiServer = etcd.unit ? [] : present([cloning.host.components["kube-apiserver"]]);
  return copyOf(cloning, [...supportingFiles(cloning, [etcd]), ...definition], {
    enable: present([etcd.unit]),
    start: [etcd, ...apiServer].map(serviceOf),
  });
}

export function memberStep(situation: Situation, node: NodeSpec): Step[] {
  const cloning = cloningFor(situation, node, "etcd");
  if (!cloning) return [];
  const copy = memberCopy(cloning);
  const identity = memberIdentity(cloning);
  const text = `join etcd as ${identity.name} at ${identity.peerUrl}, set up like ${copy.template.name}`;
  return [
    step(
      { kind: "join-member", node: node.name, ...identity, copy },
      ownerOf(node, "etcd"),
      text,
      summary(cloning, copy),
    ),
  ];
}

/** For the first member of a restored cluster, when its host is blank. */
export function founderStep(cloning: Cloning): Step {
  const copy = memberCopy(cloning);
  const text = `set up etcd like ${copy.template.name}'s, and start it on the restored data`;
  return step(
    { kind: "install", node: cloning.node.name, copy },
    ownerOf(cloning.node, "etcd"),
    text,
    summary(cloning, copy),
  );
}

export function controlPlaneStep(situation: Situation, node: NodeSpec, host: HostFacts): Step[] {
  const missing = CONTROL_PLANE.filter((name) => missingComponents(node, host).includes(name));
  const cloning = missing[0] && cloningFor(situation, node, missing[0]);
  if (!cloning) return [];
  const components = componentsIn(cloning, missing).reverse();
  const admin = situation.distro.adminKubeconfigs
    .slice(0, 1)
    .filter((path) => path in cloning.template.files && !(path in host.files));
  // The etcd step has installed what etcd shares with the API server.
  const etcdFiles = situation.course.joining.includes(node) ? (cloning.template.components.etcd?.files ?? []) : [];
  const paths = [
    ...supportingFiles(cloning, components).filter((path) => !etcdFiles.includes(path)),
    ...admin,
    ...components.flatMap(({ definition }) => definition),
  ];
  const copy = copyOf(cloning, paths, { ...mountPoints(components, paths), start: components.map(serviceOf) });
  const text = `set up ${listOf(missing)} like ${copy.template.name}'s`;
  return [
    step({ kind: "install", node: node.name, copy }, ownerOf(node, "control-plane"), text, summary(cloning, copy)),
  ];
}

/** A master's share of the endpoint: keepalived, haproxy or kube-vip, where its sibling runs them. */
export function endpointServicesStep(situation: Situation, node: NodeSpec, host: HostFacts): Step[] {
  const { distro } = situation;
  const cloning = cloningFor(situation, node, "kube-apiserver");
  if (!cloning) return [];
  const { template } = cloning;
  const services = HOST_SERVICES.flatMap(({ folder }) => {
    const paths = Object.keys(template.files).filter((path) => isInside(path, folder));
    const service = paths[0] && runningHostService(template, distro, paths[0]);
    const has = Object.keys(host.files).some(
      (path) => isInside(path, folder) && host.units[service ? service.name : ""]?.active,
    );
    return service && !(has && host.components["kube-apiserver"]) ? [{ service, paths }] : [];
  });
  const pods = podsOf(template, distro).filter(
    ({ path, pod }) =>
      ["kube-vip", ...HOST_SERVICES.map(({ name }) => name)].includes(pod.name) &&
      !(path in host.files) &&
      !template.strays.some((stray) => stray.path === path),
  );
  const names = unique([...services.map(({ service }) => service.name), ...pods.map(({ pod }) => pod.name)]);
  if (names.length === 0) return [];
  const units = services.map(({ service }) => service).filter(({ unit }) => unit);
  const copy = copyOf(cloning, [...services.flatMap(({ paths }) => paths), ...pods.map(({ path }) => path)], {
    enable: present(units.map(({ unit }) => unit)),
    start: units,
  });
  const text = `set up ${listOf(names)} like ${template.name}'s`;
  return [step({ kind: "install", node: node.name, copy }, ownerOf(node, "host"), text, summary(cloning, copy))];
}
