import { interpretHost } from "../../../provider/analyze/host/interpret.ts";
import { DISTROS } from "../../../provider/distros/index.ts";
import { makePlan } from "../../../provider/engine.ts";
import { authorityIn } from "../../../provider/formats/certificate.ts";
import { applyTextChanges } from "../../../provider/formats/change.ts";
import { LEDGER_FILE, NO_PROGRESS, PROGRESS_FILE } from "../../../provider/formats/ledger.ts";
import { hashOf } from "../../../provider/formats/text.ts";
import { COMPONENTS, CONTROLLERS } from "../../../provider/model/component.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import {
  ETCD_MANIFEST,
  K,
  kubeconfig,
  KUBELET_FLAGS,
  KUBELET_UNIT,
  kubeletFiles,
  masterFiles,
  yaml,
} from "./kubeadm-files.ts";
import { memoised } from "./memoised.ts";
import { authority } from "./pki.ts";
import { is, observedAs } from "./plans.ts";
import { workingWorkloads } from "./workloads.ts";

export const MASTER = ["etcd", "control-plane"];
export const CLUSTER_ID = "c1d";
export const HAPROXY = "/etc/haproxy/haproxy.cfg";
export const peerUrl = (address) => `https://${address}:2380`;
export const edit = (cluster, node, path, from, to) =>
  cluster.write(node, { [path]: cluster.read(node, path).replace(from, to) });

const PKI_NAME = "kubernetes";
const GIBIBYTE = 2 ** 30;
const running = (files = [], environmentFiles = []) => ({ active: true, enabled: true, files, environmentFiles });
const numbered = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1));

const readHost = memoised(({ name, addresses, files, data, traits, version }, started) =>
  interpretHost(
    name,
    {
      hostname: name,
      machineId: `id-of-${name}`,
      architecture: "x86_64",
      clockOffset: 0,
      swap: false,
      forwarding: true,
      freeBytes: 20 * GIBIBYTE,
      kubeletVersion: version,
      interfaces: addresses.map((address, index) => ({ device: `eth${index}`, address, prefix: 24 })),
      programs: ["iptables", "flock"],
      markers: [],
      units:
        HAPROXY in files
          ? { haproxy: running() }
          : { containerd: running(), kubelet: running(Object.keys(KUBELET_UNIT), [KUBELET_FLAGS]) },
      startedAt: Object.fromEntries(started.map((component) => [component, 2000])),
      files: Object.fromEntries(
        Object.entries(files).map(([path, content]) => [
          path,
          { content, hash: hashOf(content), mode: "600", owner: "root:root" },
        ]),
      ),
      oversized: [],
      etcdData: data && { directory: "/var/lib/etcd", memberId: data.id, clusterId: data.clusterId, bytes: GIBIBYTE },
      hasInterruptedRun: false,
      lastRun: "",
      ...traits,
    },
    DISTROS,
  ),
);

/**
 * A healthy kubeadm cluster on paper, with its stack file, to which things can then happen.
 * masterN is at 10.0.1.N, workerN at 10.0.1.2N, and the haproxy host `lb` at 10.0.1.100.
 */
export class Cluster {
  machines = {};
  /** The stack's `kubemend:nodes`. */
  nodes = {};
  alarms = [];
  now = Date.now();
  #lastMove;

  constructor({ masters = 3, workers = 1, balancer = true, version = "v1.34.3" } = {}) {
    const cores = numbered(masters, (n) => ({ name: `master${n}`, address: `10.0.1.${n}` }));
    const others = numbered(workers, (n) => ({ name: `worker${n}`, address: `10.0.1.2${n}` }));
    const endpoint = balancer ? "10.0.1.100:6443" : "10.0.1.1:6443";
    this.version = version;
    this.endpoint = endpoint;
    this.clusterConfiguration = { apiVersion: "kubeadm.k8s.io/v1beta4", controlPlaneEndpoint: endpoint };
    this.registered = [...cores, ...others].map((node) => ({ ...node, master: cores.includes(node) }));
    this.members = cores.map(({ name, address }, index) => ({
      id: `a${index + 1}`,
      name,
      peerUrls: [peerUrl(address)],
      learner: false,
    }));
    const names = this.registered.map(({ name, address }) => `${address} ${name}\n`).join("");
    const install = ({ name, address }, roles, files) =>
      this.add(name, address, roles).write(name, { ...files, "/etc/hosts": `127.0.0.1 localhost\n${names}` });

    cores.forEach((node, index) => {
      install(node, MASTER, masterFiles({ ...node, earlier: cores.slice(0, index), endpoint, pki: PKI_NAME }));
      const { id } = this.members[index];
      this.machines[node.name].data = { id, clusterId: CLUSTER_ID, members: this.members, index: 5000 };
    });
    for (const node of others)
      install(node, ["worker"], kubeletFiles({ name: node.name, server: endpoint, pki: PKI_NAME }));
    if (balancer) {
      const servers = cores.map(({ name, address }) => `  server ${name} ${address}:6443 check\n`).join("");
      install({ name: "lb", address: "10.0.1.100" }, [], { [HAPROXY]: `listen api\n  bind :6443\n${servers}` });
    }
  }

  /** Lists a blank machine, which has only the runtime and the Kubernetes packages. */
  add(name, address, roles = MASTER) {
    this.nodes[name] = { address, roles };
    this.machines[name] = { name, addresses: [address], on: true, version: this.version };
    return this.wipe(name);
  }

  wipe(name, traits = {}) {
    const files = { ...KUBELET_UNIT, "/etc/hosts": "127.0.0.1 localhost\n" };
    Object.assign(this.machines[name], { files, traits, data: undefined });
    return this;
  }

  powerOff(...names) {
    for (const name of names) this.machines[name].on = false;
    return this;
  }

  /** Gives machines new addresses, and declares them. With `keepOld` each has a second interface, and works on. */
  move(addresses, { keepOld = false } = {}) {
    for (const [name, address] of Object.entries(addresses)) {
      const machine = this.machines[name];
      machine.addresses = [address, ...(keepOld ? machine.addresses : [])];
      this.declare(name, { address });
    }
    return this;
  }

  declare(name, settings) {
    Object.assign(this.nodes[name], settings);
    return this;
  }

  /** Writes files; one without content is deleted. */
  write(name, files) {
    const machine = this.machines[name];
    machine.files = Object.fromEntries(Object.entries({ ...machine.files, ...files }).filter(([, text]) => text));
    return this;
  }

  read(name, path) {
    return this.machines[name].files[path];
  }

  /** Carries out a `record` step, or the text edits of an `edit` step, and notes its progress as a run does. */
  perform(step) {
    if (is(step, saveLedger)) {
      this.#lastMove = step.ledger.moves.at(-1)?.id;
      const reached = Object.values(this.machines).filter(({ on }) => on);
      for (const { name } of reached) this.write(name, { [LEDGER_FILE]: JSON.stringify(step.ledger) });
      return this;
    }
    const progress = JSON.parse(this.read(step.node, PROGRESS_FILE) ?? JSON.stringify(NO_PROGRESS));
    for (const { path, changes } of step.edits) {
      const before = this.read(step.node, path);
      const after = applyTextChanges(before, changes);
      if (after === before) continue;
      progress.files[path] = {
        before: { hash: hashOf(before), move: 0 },
        after: { hash: hashOf(after), move: this.#lastMove },
      };
      this.write(step.node, { [path]: after, [PROGRESS_FILE]: JSON.stringify(progress) });
    }
    return this;
  }

  /** As after an earlier `up` on the healthy cluster. */
  adopt() {
    return this.perform(
      this.plan()
        .stages.flat()
        .findLast((one) => is(one, saveLedger)),
    );
  }

  /** etcd exits at once if it cannot bind the address in its manifest. */
  #runsEtcd({ on, data, files, addresses }) {
    return on && data && addresses.some((one) => files[ETCD_MANIFEST]?.includes(`listen-peer-urls=${peerUrl(one)}`));
  }

  #memberFacts(machine) {
    const { id, clusterId, members, index } = machine.data;
    const inTouch = Object.values(this.machines)
      .filter((other) => this.#runsEtcd(other) && other.data.members === members)
      .filter(({ data, addresses }) =>
        members.some((one) => one.id === data.id && addresses.map(peerUrl).includes(one.peerUrls[0])),
      )
      .map(({ data }) => data.id);
    const serving = inTouch.includes(id) && inTouch.length * 2 > members.filter(({ learner }) => !learner).length;
    if (!serving)
      return {
        serving,
        down: this.#runsEtcd(machine) ? "it says that it has no leader" : "it has no process",
        members,
        index,
        activePeers: [],
        alarms: [],
      };
    const status = { memberId: id, clusterId, leader: inTouch[0] === id, version: "3.6.5", index, revision: index };
    return {
      status,
      serving,
      members,
      index,
      activePeers: inTouch.filter((other) => other !== id),
      alarms: this.alarms,
      hash: this.alarms.length > 0 ? undefined : { revision: 5000, value: 1 },
      storage: { bytes: 2 ** 24, quota: 2 * GIBIBYTE, syncs: 5000, slowSyncs: 0 },
    };
  }

  #apiFacts(leader) {
    const configMap = (namespace, name, data) => ({ metadata: { namespace, name }, data });
    const published = kubeconfig(`https://${this.endpoint}`, authority(PKI_NAME));
    return {
      server: leader,
      version: this.version,
      nodes: this.registered.map(({ name, address, master }) => {
        const { on, files, addresses } = this.machines[name];
        const ready = on && `${K}/kubelet.conf` in files && addresses.includes(address);
        return { name, addresses: [address], ready, master, labels: {}, taints: [] };
      }),
      leaders: CONTROLLERS.map((component) => ({ component, hostname: leader, renewedAt: this.now })),
      configMaps: [
        configMap("kube-system", "kubeadm-config", { ClusterConfiguration: yaml(this.clusterConfiguration) }),
        configMap("kube-public", "cluster-info", { kubeconfig: published }),
        configMap("kube-system", "kube-proxy", { "kubeconfig.conf": published }),
      ],
      exhaustedBudgets: [],
    };
  }

  /** What kubemend would observe. Only the machines that the stack gives an address are looked at. */
  observed() {
    const listed = Object.values(this.machines).filter(({ name }) => this.nodes[name]?.address);
    const answering = listed.filter(({ on }) => on);
    const byName = (machines, value) => Object.fromEntries(machines.map((one) => [one.name, value(one)]));
    const started = (machine) => COMPONENTS.filter((name) => name !== "etcd" || this.#runsEtcd(machine));
    const hosts = byName(answering, (one) =>
      readHost({ ...one, data: one.data && { ...one.data, members: [], index: 0 } }, started(one)),
    );
    const members = byName(
      answering.filter(({ data }) => data),
      (one) => this.#memberFacts(one),
    );
    const apiServers = Object.keys(members).filter((name) => members[name].serving);
    const holdersOf = ({ certificate, key }) => [
      authorityIn(certificate),
      answering.filter(({ files }) => Object.values(files).includes(key)).map(({ name }) => name),
    ];
    return observedAs(this.nodes, {
      now: this.now,
      hosts,
      members,
      apiServers,
      api: apiServers[0] && this.#apiFacts(apiServers[0]),
      workloads: apiServers[0] && workingWorkloads(Object.keys(hosts).filter((name) => hosts[name].components.kubelet)),
      noAccess: byName(
        listed.filter(({ on }) => !on),
        ({ name, addresses }) => ({ silent: true, problem: { node: name, found: `${addresses[0]} does not answer.` } }),
      ),
      keyHolders: Object.fromEntries([PKI_NAME, `${PKI_NAME}-etcd`].map((name) => holdersOf(authority(name)))),
    });
  }

  /** `settings` are the stack's other `kubemend:` keys. */
  plan(settings = {}, moreObserved = {}) {
    const { spec, problems } = parseDeclaration({ nodes: this.nodes, ...settings });
    return makePlan(spec, observedAs(this.nodes, { ...this.observed(), ...moreObserved }), problems);
  }
}
