import { present, unique } from "../../collections.ts";
import { parseAddress } from "../../formats/address.ts";
import { describeHost, type Variables } from "../../formats/inventory/ansible-groups.ts";
import type { Inventory } from "../../formats/inventory/ansible-types.ts";
import { KUBESPRAY_GROUPS, kubesprayNodeName } from "../../formats/inventory/kubespray.ts";
import { type Role, ROLES } from "../../formats/roles.ts";
import type { Problem } from "../../problem.ts";
import type { Access } from "./access.ts";

interface Installer {
  readonly groups: Readonly<Record<Role | "other", readonly string[]>>;
  readonly nodeName: (host: string, variables: Variables) => string | undefined;
  /** The variables that give a host's address in the cluster, the best first. */
  readonly addresses: readonly string[];
  /** Whether a master that is listed among the nodes takes workloads. */
  readonly masterWorks: (variables: Variables) => boolean;
}

const INSTALLERS: Readonly<Record<"kubespray" | "kubeasz" | "okd", Installer>> = {
  kubespray: {
    groups: { ...KUBESPRAY_GROUPS, other: [] },
    nodeName: kubesprayNodeName,
    addresses: ["ip", "access_ip", "ansible_ssh_host", "ansible_host"],
    masterWorks: () => true,
  },
  kubeasz: {
    groups: {
      etcd: ["etcd"],
      "control-plane": ["kube_master", "kube-master"],
      worker: ["kube_node", "kube-node"],
      other: ["harbor", "ex_lb", "ex-lb", "chrony"],
    },
    nodeName: (_, { k8s_nodename }) => k8s_nodename?.replaceAll("_", "-"),
    addresses: [],
    masterWorks: () => true,
  },
  okd: {
    groups: {
      etcd: ["etcd", "new_etcd"],
      "control-plane": ["masters", "new_masters"],
      worker: ["nodes", "new_nodes"],
      other: ["lb", "nfs"],
    },
    nodeName: (host, variables) =>
      variables.openshift_kubelet_name_override ??
      variables.openshift_hostname ??
      (parseAddress(host) ? undefined : host),
    addresses: ["openshift_ip"],
    masterWorks: ({ openshift_node_group_name = "", openshift_schedulable = "" }) =>
      /all-in-one|compute/.test(openshift_node_group_name) || /^(true|yes)$/i.test(openshift_schedulable),
  },
};

/** Of two names for one setting, Ansible takes the one that comes first here. */
const ALIASES = {
  host: ["ansible_ssh_host", "ansible_host"],
  user: ["ansible_ssh_user", "ansible_user"],
  port: ["ansible_ssh_port", "ansible_port"],
  privateKeyPath: ["ansible_ssh_private_key_file", "ansible_private_key_file"],
  password: ["ansible_ssh_password", "ansible_ssh_pass", "ansible_password"],
  sudoPassword: ["ansible_sudo_pass", "ansible_sudo_password", "ansible_become_pass", "ansible_become_password"],
};

function listHost(inventory: Inventory, key: string, installer: Installer): Listed | undefined {
  const { groups, variables: all } = describeHost(inventory, key);
  const isIn = (role: Role | "other"): boolean => installer.groups[role].some((group) => groups.includes(group));
  const templated = Object.keys(all).filter((name) => /\{\{.*\}\}/.test(all[name] ?? ""));
  const variables = Object.fromEntries(Object.entries(all).filter(([name]) => !templated.includes(name)));
  const roles = ROLES.filter(
    (role) => isIn(role) && (role !== "worker" || !isIn("control-plane") || installer.masterWorks(variables)),
  );
  if (roles.length === 0 && !isIn("other")) return undefined;
  const settings = Object.entries(ALIASES).map(([field, names]) => [
    field,
    present(names.map((name) => variables[name]))[0],
  ]);
  const { host = key, ...access } = Object.fromEntries(settings) as Partial<Record<keyof typeof ALIASES, string>>;
  const unread = templated.filter((name) => Object.values(ALIASES).flat().includes(name));
  const unusable = {
    found: `only Ansible can fill in its ${unread.join(" and ")}.`,
    remedy: "Set the value under kubemend:ssh; a password with `pulumi config set --secret --path`.",
  };
  return {
    host,
    name: installer.nodeName(key, variables)?.toLowerCase(),
    address: present([...installer.addresses.map((name) => variables[name] ?? ""), key, host].map(parseAddress))[0],
    roles,
    access: { ...access, port: access.port === undefined ? undefined : Number(access.port) },
    unusable: unread.length > 0 ? unusable : undefined,
  };
}

/** The hosts of an inventory that have to do with the cluster. */
export function ansibleHosts(inventory: Inventory, installer: keyof typeof INSTALLERS): Listed[] {
  const hosts = unique(Object.values(inventory.groups).flatMap((group) => group.map(({ host }) => host)));
  return present(hosts.map((host) => listHost(inventory, host, INSTALLERS[installer])));
}

/** A host as an installer's file describes it. */
export interface Listed {
  /** Where SSH goes. */
  readonly host: string;
  readonly name?: string;
  /** Its address in the cluster. */
  readonly address?: string;
  readonly roles: readonly Role[];
  readonly access: Access;
  /** What the file says of the login that cannot be used. */
  readonly unusable?: Omit<Problem, "node">;
}
