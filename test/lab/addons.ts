// CoreDNS under the names that kubeadm gives it, and kube-proxy for the kinds whose stand-ins do not bring it.

import { dirname } from "node:path";
import { parse } from "yaml";
import type { Cluster } from "./cluster.ts";
import { lines } from "./files.ts";
import type { Host } from "./host.ts";
import { IMAGE_REPOSITORY } from "./system.ts";
import { waitFor } from "./wait.ts";

const IN_SYSTEM = { namespace: "kube-system" };
const RBAC = "rbac.authorization.k8s.io";

// kubeadm's own has options that conda-forge's CoreDNS is too old for, and forwards to a resolver that the lab lacks.
export const COREFILE = lines(
  ".:53 {",
  ["errors", "health", "ready", "kubernetes cluster.local", "cache 5"].map((one) => `  ${one}`),
  "}",
);

const binding = (name: string, role: string, subject: object) => ({
  apiVersion: `${RBAC}/v1`,
  kind: "ClusterRoleBinding",
  metadata: { name },
  roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: role },
  subjects: [subject],
});

function workload(kind: string, name: string, label: string, pod: object, spec = {}) {
  const labels = { "k8s-app": label };
  const template = { metadata: { labels }, spec: { terminationGracePeriodSeconds: 0, ...pod } };
  return {
    apiVersion: "apps/v1",
    kind,
    metadata: { ...IN_SYSTEM, name, labels },
    spec: { selector: { matchLabels: labels }, template, ...spec },
  };
}

function create(cluster: Cluster, items: object[]) {
  const input = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  return waitFor("the API to take an add-on", () =>
    cluster.kubectl(["apply", "--validate=false", "-f", "-"], { input }),
  );
}

/** The address that a host's kubelet gives its pods as their name server. */
export async function dnsAddressOf(host: Host): Promise<string | undefined> {
  const path = "/var/lib/kubelet/config.yaml";
  return host.has(path) ? parse(await host.readFile(path)).clusterDNS?.[0] : undefined;
}

/** Two replicas, on two nodes where there are two to take them. */
export async function installDns(cluster: Cluster, image: string) {
  const labels = { "k8s-app": "kube-dns" };
  const metadata = { ...IN_SYSTEM, name: "coredns" };
  const verbs = ["list", "watch"];
  const apart = { labelSelector: { matchLabels: labels }, topologyKey: "kubernetes.io/hostname" };
  const pod = {
    serviceAccountName: "coredns",
    dnsPolicy: "Default",
    affinity: {
      podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: apart }] },
    },
    tolerations: ["master", "control-plane"].map((role) => ({
      key: `node-role.kubernetes.io/${role}`,
      operator: "Exists",
    })),
    volumes: [{ name: "config", configMap: { name: "coredns" } }],
    containers: [
      {
        name: "coredns",
        image,
        command: ["/coredns", "-conf", "/etc/coredns/Corefile"],
        volumeMounts: [{ name: "config", mountPath: "/etc/coredns" }],
        readinessProbe: { httpGet: { path: "/ready", port: 8181 }, periodSeconds: 2, timeoutSeconds: 5 },
      },
    ],
  };
  const ports = ["UDP", "TCP"].map((protocol) => ({ name: protocol.toLowerCase(), port: 53, protocol }));
  const names = cluster.nodes.map((node) => cluster.nodeName(node));
  await waitFor("the Nodes", () =>
    cluster.kubectl(["wait", "--for=condition=Ready", "--timeout=10s", "node", ...names]),
  );
  await create(cluster, [
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    {
      apiVersion: `${RBAC}/v1`,
      kind: "ClusterRole",
      metadata: { name: "system:coredns" },
      rules: [
        { apiGroups: [""], resources: ["endpoints", "services", "pods", "namespaces"], verbs },
        { apiGroups: ["discovery.k8s.io"], resources: ["endpointslices"], verbs },
      ],
    },
    binding("system:coredns", "system:coredns", { kind: "ServiceAccount", ...metadata }),
    { apiVersion: "v1", kind: "ConfigMap", metadata, data: { Corefile: COREFILE } },
    workload("Deployment", "coredns", "kube-dns", pod, { replicas: 2 }),
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: { ...IN_SYSTEM, name: "kube-dns", labels },
      spec: { selector: labels, clusterIP: await dnsAddressOf(cluster.nodes[0]), ports },
    },
  ]);
  await cluster.kubectl(["-n=kube-system", "rollout", "status", "deployment/coredns", "--timeout=120s"]);
}

/** It dials the API as its node's kubelet does, whose credentials lie in that kubeconfig's folder. */
export function installKubeProxy(cluster: Cluster, version: string) {
  const { kubelet } = cluster.kind.layout;
  // Zeros keep it from setting the machine's connection tracking.
  const zeros = ["max-per-core", "tcp-timeout-established", "tcp-timeout-close-wait"].map(
    (name) => `--conntrack-${name}=0`,
  );
  const container = {
    name: "kube-proxy",
    image: `${IMAGE_REPOSITORY}/kube-proxy:${version}`,
    command: ["kube-proxy", `--kubeconfig=${kubelet}`, ...zeros],
    securityContext: { privileged: true },
    volumeMounts: [{ name: "credentials", mountPath: dirname(kubelet), readOnly: true }],
  };
  return create(cluster, [
    binding("lab:node-proxier", "system:node-proxier", { kind: "Group", name: "system:nodes", apiGroup: RBAC }),
    workload("DaemonSet", "kube-proxy", "kube-proxy", {
      hostNetwork: true,
      automountServiceAccountToken: false,
      tolerations: [{ operator: "Exists" }],
      volumes: [{ name: "credentials", hostPath: { path: dirname(kubelet) } }],
      containers: [container],
    }),
  ]);
}
