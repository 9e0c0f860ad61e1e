import { authorityIn } from "../../../provider/formats/certificate.ts";
import { stringify } from "yaml";
import { interpretHost } from "../../../provider/analyze/host/interpret.ts";
import { DISTROS } from "../../../provider/distros/index.ts";
import { makePlan } from "../../../provider/engine.ts";
import { editInventory, readInventory } from "../../../provider/formats/inventory/ansible.ts";
import { hashOf } from "../../../provider/formats/text.ts";
import { plainEdits } from "../../../provider/installers/playbooks/inventory.ts";
import { editAnsibleInventory } from "../../../provider/installers/playbooks/operations/edit-inventory.ts";
import { scaleUp } from "../../../provider/installers/playbooks/operations/playbooks.ts";
import { COMPONENTS, CONTROLLERS } from "../../../provider/model/component.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { MASTER, peerUrl } from "./cluster.ts";
import { kubeconfig } from "./kubeadm-files.ts";
import { authority, leaf } from "./pki.ts";
import { is, observedAs } from "./plans.ts";

const [M, N] = ["/etc/origin/master", "/etc/origin/node"];
export const SYSCONFIG = "/etc/sysconfig/origin-node";

export const INVENTORY = `# Ours
[OSEv3:children]
masters
nodes
etcd

[OSEv3:vars]
ansible_ssh_user=root
openshift_deployment_type=origin
openshift_master_htpasswd_users={'admin': 'hunter2'}

[masters]
m[1:3].example.com

[etcd]
m[1:3].example.com

[nodes]
m[1:3].example.com openshift_node_group_name='node-config-master'
w1.example.com openshift_node_group_name="node-config-compute" # rack 1
`;

const pod = (name) => stringify({ kind: "Pod", metadata: { name }, spec: { containers: [{ image: "origin" }] } });
const nodeConfig = (role) =>
  stringify({
    masterKubeConfig: "node.kubeconfig",
    kubeletArguments: { "node-labels": [`node-role.kubernetes.io/${role}=true`] },
  });

function nodeFiles(name, role, version) {
  const { certificate, key } = leaf(authority("okd"), `/O=system:nodes/CN=system:node:${name}`);
  return {
    [SYSCONFIG]: `IMAGE_VERSION=v${version}.0\n${version === "3.9" ? "" : `BOOTSTRAP_CONFIG_NAME=node-config-${role}\n`}`,
    [`${N}/node-config.yaml`]: nodeConfig(role),
    [`${N}/node.kubeconfig`]: kubeconfig("https://api.example.com:8443", authority("okd")),
    [`${N}/certificates/kubelet-client-current.pem`]: certificate + key,
    [`${N}/resolv.conf`]: "nameserver 10.0.1.53\n",
  };
}

function masterFiles(name, address) {
  return {
    [`${M}/master-config.yaml`]: stringify({
      servingInfo: { bindAddress: "0.0.0.0:8443", clientCA: "ca.crt" },
      kubernetesMasterConfig: { masterIP: address },
    }),
    [`${M}/ca.crt`]: authority("okd").certificate,
    [`${M}/ca.key`]: authority("okd").key,
    [`${M}/admin.kubeconfig`]: kubeconfig("https://api.example.com:8443", authority("okd")),
    [`${N}/pods/apiserver.yaml`]: pod("master-api"),
    [`${N}/pods/controller.yaml`]: pod("master-controllers"),
    [`${N}/pods/etcd.yaml`]: pod("master-etcd"),
    "/etc/etcd/etcd.conf": `ETCD_NAME=${name}\nETCD_DATA_DIR=/var/lib/etcd/\nETCD_INITIAL_ADVERTISE_PEER_URLS=${peerUrl(address)}\n`,
  };
}

export const SIGNING_FILES = {
  [`${M}/ca.serial.txt`]: "0A\n",
  "/etc/etcd/ca/ca.crt": authority("okd-etcd").certificate,
  "/etc/etcd/ca/ca.key": authority("okd-etcd").key,
};

/** A healthy OKD cluster on paper: m1 to m3 at 10.0.1.N and w1 at 10.0.1.21, all in example.com and in each /etc/hosts. */
export class OkdCluster {
  nodes = {};
  machines = {};
  inventory = INVENTORY;
  groups = Object.fromEntries(["master", "infra", "compute"].map((role) => [`node-config-${role}`, nodeConfig(role)]));
  /** What the masters' DNS says. */
  dns = {};
  members = [1, 2, 3].map((n) => ({
    id: `a${n}`,
    name: `m${n}.example.com`,
    peerUrls: [peerUrl(`10.0.1.${n}`)],
    learner: false,
  }));

  constructor(version = "3.11") {
    this.version = version;
    for (const n of [1, 2, 3]) this.add(`m${n}`, `10.0.1.${n}`, MASTER).install(`m${n}`);
    this.add("w1", "10.0.1.21").install("w1");
    this.registered = Object.entries(this.nodes).map(([name, { address }]) => ({ name, address }));
    const hosts = this.registered.map(({ name, address }) => `${address} ${name}\n`).join("");
    for (const machine of Object.values(this.machines)) machine.files["/etc/hosts"] += hosts;
    for (const { id, name } of this.members) this.machines[name].memberId = id;
    Object.assign(this.machine("m1").files, SIGNING_FILES);
  }

  machine(short) {
    return this.machines[`${short}.example.com`];
  }

  /** Lists a freshly installed machine, in the place of any of that name. */
  add(short, address, roles = ["worker"]) {
    const files = { "/etc/hosts": "127.0.0.1 localhost\n" };
    this.nodes[`${short}.example.com`] = { address, roles };
    this.machines[`${short}.example.com`] = { address, hostname: "localhost", files, units: [], on: true };
    return this;
  }

  install(short) {
    const [name, machine] = [`${short}.example.com`, this.machine(short)];
    const isMaster = this.nodes[name].roles.includes("control-plane");
    Object.assign(machine, { hostname: name, units: ["origin-node", "dnsmasq"] });
    Object.assign(machine.files, nodeFiles(name, isMaster ? "master" : "compute", this.version));
    if (isMaster) Object.assign(machine.files, masterFiles(name, machine.address));
    return this;
  }

  declare(short, settings) {
    Object.assign(this.nodes[`${short}.example.com`], settings);
    return this;
  }

  #host(name, { address, hostname, files, units, memberId, traits }) {
    return interpretHost(
      name,
      {
        ...{ hostname, machineId: name, clockOffset: 0, freeBytes: 2 ** 34, lastRun: "" },
        ...{ programs: [], markers: [], oversized: [], interfaces: [{ device: "eth0", address, prefix: 24 }] },
        units: Object.fromEntries(units.map((unit) => [unit, { active: true, files: [], environmentFiles: [] }])),
        startedAt: Object.fromEntries(COMPONENTS.map((component) => [component, 1])),
        files: Object.fromEntries(
          Object.entries(files).map(([path, content]) => [path, { content, hash: hashOf(content) }]),
        ),
        etcdData: memberId && { directory: "/var/lib/etcd", memberId, clusterId: "c1d", bytes: 1 },
        ...traits,
      },
      DISTROS,
    );
  }

  observed() {
    const now = Date.now();
    const byName = (names, value) => Object.fromEntries(names.map((name) => [name, value(name)]));
    const on = Object.keys(this.machines).filter((name) => this.machines[name].on);
    const holders = on.filter((name) => this.machines[name].memberId);
    const serving = holders.length * 2 > this.members.length;
    const hosts = byName(on, (name) => this.#host(name, this.machines[name]));
    const nodes = this.registered.map(({ name, address }) => ({
      ...{ name, addresses: [address], labels: {}, taints: [], master: name.startsWith("m") },
      ready: Boolean(hosts[name]?.components.kubelet),
    }));
    const leaders = CONTROLLERS.map((component) => ({ component, hostname: holders[0], renewedAt: now }));
    const answers = byName(Object.keys(this.nodes), (name) => this.dns[name] ?? []);
    return observedAs(this.nodes, {
      now,
      hosts,
      members: byName(holders, () => ({ serving, members: this.members, index: 1, activePeers: [], alarms: [] })),
      apiServers: serving ? holders : [],
      api: serving ? { version: "v1.11.0", nodes, leaders, configMaps: [], exhaustedBudgets: [] } : undefined,
      noAccess: byName(
        Object.keys(this.machines).filter((name) => !on.includes(name)),
        (node) => ({ silent: true, problem: { node, found: "it does not answer." } }),
      ),
      keyHolders: { [authorityIn(authority("okd").certificate)]: holders },
      inventory: { content: this.inventory },
      installer: {
        inventory: readInventory(this.inventory),
        missing: [],
        groups: this.version === "3.9" ? {} : this.groups,
        answers: byName(holders, () => answers),
      },
    });
  }

  plan(settings = {}, observed = this.observed()) {
    const inventory = { host: "m1.example.com", file: "/etc/ansible/hosts" };
    const { spec, problems } = parseDeclaration({ nodes: this.nodes, inventory, ...settings });
    return makePlan(spec, observed, problems);
  }

  /** The inventory as each playbook of a plan finds it, and last as the plan leaves it. */
  inventoriesOf({ stages }) {
    let text = this.inventory;
    const seen = stages.flat().flatMap((step) => {
      if (is(step, editAnsibleInventory)) text = editInventory(text, plainEdits(text, step.edits));
      return is(step, scaleUp) ? text : [];
    });
    return [...seen, text];
  }
}
