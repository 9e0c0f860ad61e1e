export const DNS = "10.96.0.10";

export const CALLS = {
  endpoint: { to: "endpoint", host: "10.0.1.100", port: 6443 },
  service: { to: "service", host: "10.96.0.1", port: 443 },
  dns: { to: "dns", host: DNS, port: 53 },
  pod: { to: "pod", host: "10.244.0.2", port: 53, pod: { name: "kube-system/coredns-a", node: "master1" } },
};

export const answered = (call) => ({ ...call, outcome: "answered", said: "" });

/** What these nodes see in a cluster that works. */
export function workingWorkloads(nodes) {
  const calls = Object.values(CALLS).map(answered);
  const readings = Object.fromEntries(nodes.map((name) => [name, { value: { kubeProxy: "runs", calls } }]));
  return {
    admission: { value: { webhooks: [], dryRuns: [{ resource: "pods", outcome: "admitted", said: "" }] } },
    addons: { value: [] },
    traffic: { value: { isWhole: true, policed: [], systemServices: { [DNS]: 2 }, nodes: readings } },
  };
}
