// What a random incident is made of. Faults are planted in this order.
import type { Host } from "../lab/host.ts";
import type { HostPlan, Kind } from "../lab/kinds/kind.ts";
import { writeHaproxyPod } from "../lab/kinds/kubekey/haproxy.ts";
import { writeProxyPod } from "../lab/kinds/kubespray/proxy.ts";
import type { Lab } from "../lab/lab.ts";
import { ageCertificates } from "../support/ageing.ts";
import { damagingDatabase, damagingLog, disabling, STAND_IN_SWAP } from "../support/faults.ts";
import { inNextSubnet } from "../support/incidents.ts";
import { CERTIFIED, fillEtcd, QUOTA } from "../support/repairs.ts";
import { manifestOf, setFlags } from "../support/static-pods.ts";
import { apply, webhookFor } from "../support/webhook.ts";
import { hasEtcdPods } from "./set-ups.ts";

export interface Scene {
  lab: Lab;
  /** For a fault of the whole cluster, the first master. */
  host: Host;
  /** etcd's folders. */
  member: string;
  log: string;
}

type Act = (scene: Scene) => Promise<unknown>;

export interface Fault {
  name: string;
  /** The hosts that it can befall. Without this, it befalls the cluster. */
  on?: (plan: HostPlan, kind: Kind) => boolean | undefined;
  fits?: (kind: Kind) => boolean;
  /** The reasons that are true of it. */
  reasons: string[];
  /** An incident has one fault of a family at most. */
  family?: string;
  /** What the host no longer has. One master keeps each of these, or nothing could repair the cluster. */
  takes?: ("data" | "keys")[];
  /** It leaves no room for another fault on its host. */
  isWhole?: boolean;

  beforeFirstBoot?: Act;
  whileWorking?: Act;
  reboots?: boolean;
  whileOff?: Act;
  /** By host, where it boots. */
  addresses?: (scene: Scene) => Record<string, string>;
  reinstalls?: boolean;
  afterBoot?: Act;

  /** For a fault that is the operator's to mend: what kubemend has to say, and what the operator then does. */
  remedy?: { said: string; apply: Act };
}

const script = (text: string) => (scene: Scene) => scene.host.run(text);

const hasSeveralMasters = ({ hosts }: Kind) => hosts.filter(({ master }) => master).length > 1;
const hasStaticPods = ({ layout }: Kind) => layout.apiServer === manifestOf("kube-apiserver");
const node = ({ plain }: HostPlan) => !plain;
const master = (plan: HostPlan) => plan.master;
const oneOfSeveral = (plan: HostPlan, kind: Kind) => plan.master && hasSeveralMasters(kind);
const replaceable = (plan: HostPlan, kind: Kind) => node(plan) && (!plan.master || hasSeveralMasters(kind));

const expiring = (ofAuthorities: boolean) => (scene: Scene) =>
  ageCertificates(scene.host, scene.lab.hosts, CERTIFIED, -3, { ofAuthorities });

const peerPort = (change: "I" | "D") =>
  script(
    `for way in INPUT OUTPUT; do iptables -${change} $way -p tcp --dport 2380 -j REJECT --reject-with tcp-reset; done`,
  );

const NO_CRI = 'disabled_plugins = ["io.containerd.grpc.v1.cri"]';

export const FAULTS: Fault[] = [
  {
    name: "Node deleted",
    on: node,
    reasons: ["NodeDeleted"],
    whileWorking: ({ lab, host }) => lab.kubectl(["delete", "node", lab.nodeName(host)]),
  },
  {
    name: "kube-proxy deleted",
    fits: hasStaticPods,
    reasons: ["AddonMissing"],
    whileWorking: ({ lab }) =>
      lab.kubectl(["-n=kube-system", "delete", "daemonset/kube-proxy", "configmap/kube-proxy"]),
  },
  {
    name: "dead webhook",
    reasons: ["WebhookDown"],
    whileWorking: ({ lab }) => apply(lab, webhookFor("policy", "Validating", ["pods", "configmaps"])),
  },
  {
    name: "images removed",
    on: (plan, kind) => oneOfSeveral(plan, kind) && hasStaticPods(kind),
    reasons: ["ImageMissing"],
    whileWorking: script("ctr -n k8s.io images rm $(ctr -n k8s.io images ls -q | grep -E 'busybox|kube-scheduler')"),
    reboots: true,
  },
  {
    name: "etcd full",
    fits: hasEtcdPods,
    reasons: ["EtcdNoSpace"],
    beforeFirstBoot: ({ lab }) =>
      Promise.all(
        lab.kind.hosts
          .filter(({ member }) => member)
          .map(({ name }) => setFlags(lab.host(name), "etcd", { "quota-backend-bytes": `${QUOTA}` })),
      ),
    whileWorking: ({ lab }) => fillEtcd(lab),
  },
  { name: "certificates expired", family: "expiry", reasons: ["CertificateExpired"], whileOff: expiring(false) },
  { name: "CAs expired", family: "expiry", reasons: ["AuthorityExpired"], whileOff: expiring(true) },
  {
    name: "database damaged",
    on: oneOfSeveral,
    takes: ["data"],
    reasons: ["MemberDataDamaged"],
    whileOff: ({ host, member }) => host.run(damagingDatabase(member)),
  },
  {
    name: "log damaged",
    on: oneOfSeveral,
    takes: ["data"],
    reasons: ["MemberDataDamaged"],
    whileOff: ({ host, log }) => host.run(damagingLog(log)),
    // Damage within one entry shows only once etcd gets as far as to read it.
    remedy: { said: "is damaged. Leave it as it is", apply: async () => {} },
  },
  {
    name: "etcd's data deleted",
    on: oneOfSeveral,
    takes: ["data"],
    // The first master founds a cluster of its own, and another may get as far as a log that has no entries.
    reasons: ["MemberDataLost", "SplitBrain", "MemberDataDamaged"],
    whileOff: ({ host, member, log }) => host.run(`rm -rf ${member} ${log}`),
  },
  {
    name: "rejected flag",
    on: master,
    family: "API server",
    reasons: ["SettingRejected"],
    whileOff: ({ lab, host }) =>
      host.run(`sed -i s/--allow-privileged/--allow-privilege/ ${lab.kind.layout.apiServer}`),
    // Behind another fault it shows only once `up` has started the server.
    remedy: {
      said: "does not start. It ends with: .*unknown flag: --allow-privilege",
      apply: ({ lab, host }) =>
        host.run(
          `sed -i s/--allow-privilege=/--allow-privileged=/ ${lab.kind.layout.apiServer}; systemctl daemon-reload`,
        ),
    },
  },
  {
    name: "API server's manifest lost",
    on: (plan, kind) => plan.master && hasStaticPods(kind),
    family: "API server",
    reasons: ["ComponentMissing", "FileLost"],
    whileOff: script(`rm ${manifestOf("kube-apiserver")}`),
  },
  {
    name: "etcd's manifest lost",
    on: (plan, kind) => plan.member && hasEtcdPods(kind),
    reasons: ["EtcdManifestMissing", "FileLost"],
    whileOff: script(`rm ${manifestOf("etcd")}`),
  },
  {
    name: "PKI lost",
    on: (plan, kind) => oneOfSeveral(plan, kind) && hasStaticPods(kind),
    takes: ["keys"],
    reasons: ["FileLost"],
    whileOff: script("rm -r /etc/kubernetes/pki/*"),
  },
  {
    name: "kubelet's kubeconfig lost",
    on: node,
    reasons: ["FileLost"],
    whileOff: ({ lab, host }) => host.run(`rm ${lab.kind.layout.kubelet}`),
  },
  { name: "kubelet disabled", on: node, reasons: ["UnitStopped"], whileOff: script(disabling("kubelet")) },
  { name: "containerd disabled", on: node, reasons: ["UnitStopped"], whileOff: script(disabling("containerd")) },
  {
    name: "balancer disabled",
    on: ({ name }) => name === "lb",
    reasons: ["BalancerDown"],
    whileOff: script(disabling("haproxy")),
  },
  {
    name: "host renamed",
    on: (plan, kind) => node(plan) && hasEtcdPods(kind),
    family: "name",
    reasons: ["HostNameChanged"],
    whileOff: script("echo renamed >/etc/hostname"),
  },
  { name: "swap on (stand-in)", on: node, reasons: ["SwapOn"], whileOff: script(STAND_IN_SWAP) },
  {
    name: "forwarding off",
    on: node,
    reasons: ["KernelSettingLost"],
    afterBoot: script("sysctl -w net.ipv4.ip_forward=0"),
  },
  {
    name: "reinstalled",
    on: replaceable,
    takes: ["data", "keys"],
    isWhole: true,
    reasons: ["HostBlank"],
    reinstalls: true,
    // The only worker of KubeKey or Kubespray takes the only copy of its balancer with it.
    remedy: {
      said: "it needs its own .*haproxy, and no host that answers has one",
      apply: ({ lab, host }) =>
        lab.kind.name === "kubespray"
          ? writeProxyPod(host, lab.masters, "nginx", { bare: true })
          : writeHaproxyPod(host, lab.masters, { bare: true }),
    },
  },
  {
    name: "moved",
    on: node,
    family: "move",
    reasons: ["AddressChanged"],
    addresses: ({ host }) => ({ [host.name]: host.address.replace(/\d+$/, "77") }),
  },
  {
    name: "every host moved",
    family: "move",
    reasons: ["AddressChanged"],
    addresses: ({ lab }) => Object.fromEntries(lab.hosts.map(({ name, address }) => [name, inNextSubnet(address)])),
  },
  {
    name: "two masters swapped",
    fits: hasSeveralMasters,
    family: "move",
    reasons: ["AddressChanged"],
    addresses: ({ lab }) => ({ m1: lab.host("m2").address, m2: lab.host("m1").address }),
  },
  {
    name: "peer port closed",
    on: oneOfSeveral,
    reasons: ["PortClosed"],
    afterBoot: peerPort("I"),
    remedy: { said: "port 2380", apply: peerPort("D") },
  },
  {
    name: "CRI disabled",
    on: node,
    reasons: ["RuntimeWithoutCri"],
    whileOff: script(`sed -i '1a ${NO_CRI}' /etc/containerd/config.toml`),
    remedy: {
      said: "config.toml disables it",
      apply: script("sed -i 2d /etc/containerd/config.toml; systemctl restart containerd"),
    },
  },
  {
    name: "switched off",
    on: replaceable,
    isWhole: true,
    reasons: ["HostUnreachable"],
    afterBoot: ({ host }) => host.powerOff(),
    remedy: { said: "does not answer", apply: ({ host }) => host.powerOn() },
  },
];
