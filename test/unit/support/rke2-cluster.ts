import { authorityIn } from "../../../provider/formats/certificate.ts";
import { interpretHost } from "../../../provider/analyze/host/interpret.ts";
import { DISTROS } from "../../../provider/distros/index.ts";
import { makePlan } from "../../../provider/engine.ts";
import { hashOf } from "../../../provider/formats/text.ts";
import { COMPONENTS, CONTROLLERS } from "../../../provider/model/component.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { peerUrl } from "./cluster.ts";
import { kubeconfig } from "./kubeadm-files.ts";
import { authority, leaf } from "./pki.ts";
import { observedAs } from "./plans.ts";

export const CONFIG = "/etc/rancher/rke2/config.yaml";
export const SERVER = ["etcd", "control-plane", "worker"];
export const TOKEN = "K10abc::server:secret-of-servers";
export const DATA = "/var/lib/rancher/rke2";
export const PEER = `${DATA}/server/tls/etcd/peer-server-client.crt`;

const LOCAL = "https://127.0.0.1:6443";

const serverFiles = (address) => ({
  [`${DATA}/server/token`]: `${TOKEN}\n`,
  [`${DATA}/server/agent-token`]: "K10abc::node:secret-of-agents\n",
  [`${DATA}/server/db/etcd/config`]: `advertise-client-urls: https://${address}:2379\n`,
  [`${DATA}/server/tls/etcd/peer-ca.crt`]: authority("peer").certificate,
  [PEER]: leaf(authority("peer"), "/CN=etcd-peer", ["localhost", address]).certificate,
  [`${CONFIG}.d/10-cluster.yaml`]: "service-cidr: 10.99.0.0/16\nagent-token: secret-of-agents\nprofile: cis\n",
  "/etc/rancher/rke2/registries.yaml": "mirrors: {}\n",
});

/** A healthy RKE2 cluster on paper: sN at 10.0.1.N, and a1 at 10.0.1.21. The first server has no config.yaml. */
export class Rke2Cluster {
  machines = {};
  nodes = {};
  members = [];
  removed = [];
  registered = [];

  constructor(servers = 3) {
    const join = (token) => `server: https://10.0.1.1:9345\ntoken: ${token}\n`;
    for (let number = 1; number <= servers; number++) {
      const [name, address, id] = [`s${number}`, `10.0.1.${number}`, `a${number}`];
      const own = number > 1 && { [CONFIG]: `${join(TOKEN)}node-ip: ${address}\n` };
      this.#install(name, address, SERVER, { ...serverFiles(address), ...own });
      this.members.push({ id, name, peerUrls: [peerUrl(address)], learner: false });
      this.machines[name].data = { id, index: 5000 };
    }
    this.#install("a1", "10.0.1.21", ["worker"], { [CONFIG]: join("secret-of-agents") });
  }

  #install(name, address, roles, files) {
    const client = leaf(authority("client"), `/CN=system:node:${name}`);
    this.add(name, address, roles).write(name, {
      ...files,
      [`${DATA}/agent/kubelet.kubeconfig`]: kubeconfig(LOCAL, authority("rke2"), client),
    });
    this.machines[name].unit = roles === SERVER ? "rke2-server" : "rke2-agent";
    this.registered.push({ name, addresses: [address], master: roles === SERVER, labels: {}, taints: [] });
  }

  /** Lists a machine that has RKE2 installed and nothing else. */
  add(name, address, roles = SERVER, traits = {}) {
    this.nodes[name] = { address, roles };
    this.machines[name] = { name, address, on: true, files: {}, version: "v1.27.10+rke2r1", ...traits };
    return this;
  }

  wipe(name, traits = {}) {
    return this.add(name, this.nodes[name].address, this.nodes[name].roles, traits);
  }

  write(name, files) {
    Object.assign(this.machines[name].files, files);
    return this;
  }

  read(name, path) {
    return this.machines[name].files[path];
  }

  move(addresses) {
    for (const [name, address] of Object.entries(addresses))
      this.machines[name].address = this.nodes[name].address = address;
    return this;
  }

  absent(name, { on = true } = {}) {
    this.nodes[name].state = "absent";
    this.machines[name].on = on;
    return this;
  }

  /** The server keeps its data, and its own list of the members. */
  deleteNode(name) {
    const { data } = this.machines[name];
    Object.assign(data, { members: this.members, index: 4000 });
    this.removed.push(data.id);
    this.members = this.members.filter(({ id }) => id !== data.id);
    this.registered = this.registered.filter((node) => node.name !== name);
    return this;
  }

  #serves({ data, address, on }) {
    const members = data?.members ?? this.members;
    const isThere = ({ id, peerUrls }) =>
      Object.values(this.machines).some(
        (one) =>
          one.on && one.data?.id === id && one.data.members === data.members && peerUrls[0] === peerUrl(one.address),
      );
    const own = members.find(({ id, peerUrls }) => id === data?.id && peerUrls[0] === peerUrl(address));
    return Boolean(on && own) && members.filter(isThere).length * 2 > members.length;
  }

  #host({ name, address, files, data, unit, version, notes, environmentFiles = [] }) {
    const state = (one) => [
      one,
      {
        active: one === unit,
        enabled: one === unit,
        files: ["/unit"],
        environmentFiles: [`/etc/default/${one}`, ...environmentFiles],
      },
    ];
    return interpretHost(
      name,
      {
        hostname: name,
        machineId: name,
        clockOffset: 0,
        freeBytes: 2 ** 34,
        interfaces: [{ device: "eth0", address, prefix: 24 }],
        programs: ["iptables"],
        markers: [],
        oversized: [],
        notes: { rke2: version, ...notes },
        units: Object.fromEntries(version ? ["rke2-server", "rke2-agent"].map(state) : []),
        startedAt: Object.fromEntries(unit ? COMPONENTS.map((component) => [component, 1]) : []),
        files: Object.fromEntries(
          Object.entries(files).map(([path, content]) => [path, { content, hash: hashOf(content) }]),
        ),
        etcdData: data && { directory: `${DATA}/server/db/etcd`, memberId: data.id, clusterId: "c1d", bytes: 1 },
      },
      DISTROS,
    );
  }

  observed() {
    const now = Date.now();
    const all = Object.values(this.machines);
    const byName = (machines, value) => Object.fromEntries(machines.map((one) => [one.name, value(one)]));
    const answering = all.filter(({ on }) => on);
    const apiServers = answering.filter((one) => this.#serves(one)).map(({ name }) => name);
    const member = ({ name, data: { index, members } }) => ({
      ...{ index, serving: apiServers.includes(name), activePeers: [], alarms: [] },
      ...(members ? { members } : { members: this.members, removed: this.removed }),
    });
    const isReady = ({ name, addresses }) =>
      answering.some((one) => one.name === name && one.unit && one.address === addresses[0]);
    return observedAs(this.nodes, {
      now,
      apiServers,
      hosts: byName(answering, (one) => this.#host(one)),
      members: byName(
        answering.filter(({ data }) => data),
        member,
      ),
      noAccess: byName(
        all.filter(({ on }) => !on),
        ({ name }) => ({ silent: true, problem: { node: name, found: "off." } }),
      ),
      keyHolders: { [authorityIn(authority("peer").certificate)]: ["s1", "s2", "s3"] },
      api: apiServers[0] && {
        version: "v1.27.10",
        nodes: this.registered.map((node) => ({ ...node, ready: isReady(node) })),
        leaders: CONTROLLERS.map((component) => ({ component, hostname: apiServers[0], renewedAt: now })),
        configMaps: [],
        exhaustedBudgets: [],
      },
    });
  }

  plan(settings = {}, moreObserved = {}) {
    const { spec, problems } = parseDeclaration({ nodes: this.nodes, ...settings });
    return makePlan(spec, observedAs(this.nodes, { ...this.observed(), ...moreObserved }), problems);
  }
}
