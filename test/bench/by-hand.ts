// The repairs as an expert does them over SSH: with no thinking time, connections reused, and hosts worked in parallel.
import { join } from "node:path";
import type { Host } from "../lab/host.ts";
import type { Lab } from "../lab/lab.ts";
import { run } from "../lab/process.ts";
import { waitFor } from "../lab/wait.ts";

const PRELUDE = `set -euo pipefail
  export KUBECONFIG=/etc/kubernetes/admin.conf
  pki=/etc/kubernetes/pki
  export ETCDCTL_CACERT=$pki/etcd/ca.crt ETCDCTL_CERT=$pki/etcd/peer.crt ETCDCTL_KEY=$pki/etcd/peer.key
  export ETCDCTL_ENDPOINTS=https://127.0.0.1:2379
  member_id() { etcdctl member list | grep ", $1," | cut -d, -f1; }`;

export function logIn(lab: Lab, host: Host, script: string, input?: string) {
  const options = {
    StrictHostKeyChecking: "no",
    UserKnownHostsFile: "/dev/null",
    LogLevel: "ERROR",
    ControlMaster: "auto",
    ControlPersist: "60",
    ControlPath: join(lab.folder, `ssh-${host.name}`),
  };
  const flags = Object.entries(options).map(([name, value]) => `-o${name}=${value}`);
  const command = ["ssh", "-F", "none", "-i", lab.identity, ...flags, `root@${host.address}`, script];
  return run(lab.command(command), { input });
}

const ssh = (lab: Lab, host: Host, script: string, input?: string) => logIn(lab, host, `${PRELUDE}\n${script}`, input);

/** A sed command that puts each host's address in place of its old one. */
export function sedFor(lab: Lab, old: Record<string, string>) {
  const substitutions = lab.hosts.map(
    ({ name, address }) => `s/\\b${old[name].replaceAll(".", "\\.")}\\b/${address}/g`,
  );
  return `sed '${substitutions.join(";")}'`;
}

/** Removes the member and the Node, uploads the certificates, makes a token, and runs `kubeadm join`. */
export async function rejoinMaster(lab: Lab, wiped: Host, sibling: Host) {
  // kubeadm does not know about these, and the API server cannot start without them.
  const mounted = await ssh(lab, sibling, "tar -C /etc/kubernetes -c enc audit-policy.yaml | base64");
  await ssh(lab, wiped, "base64 -d | tar -C /etc/kubernetes -x", mounted);

  // etcd refuses a change of membership for a few seconds after it lost a peer.
  await waitFor("the member's removal", () => ssh(lab, sibling, `etcdctl member remove $(member_id ${wiped.name})`));
  const joinCommand = await ssh(
    lab,
    sibling,
    `kubectl delete node ${wiped.name} >&2
    key=$(kubeadm init phase upload-certs --upload-certs | tail -1)
    kubeadm token create --print-join-command --certificate-key $key`,
  );
  await ssh(lab, wiped, `${joinCommand.trim()} --ignore-preflight-errors=all`);
}

const reissueCertificates = (host: Host, old: string, endpoint: string) => `
  cat >/tmp/kubeadm.yaml <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: ${host.address}}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version -o short)
controlPlaneEndpoint: ${endpoint}:6443
networking: {serviceSubnet: 198.19.128.0/24}
etcd: {local: {peerCertSANs: [${old}]}}
END
  rm $pki/{apiserver,etcd/server,etcd/peer}.{crt,key}
  for name in apiserver etcd-server etcd-peer; do kubeadm init phase certs $name --config /tmp/kubeadm.yaml; done`;

/** Edits the files, reissues three certificates, redirects and updates the peers, and edits the ConfigMaps. */
export async function followAddresses(lab: Lab, old: Record<string, string>) {
  const { masters, nodes } = lab;
  const balancer = lab.host("lb");
  const sed = sedFor(lab, old);
  const redirect = (verb: string) =>
    masters
      .map(({ name, address }) => `-p tcp -d ${old[name]} --dport 2380 -j DNAT --to-destination ${address}:2380`)
      .map((rule) => `iptables -t nat ${verb} OUTPUT ${rule}`)
      .join("\n");

  const repairNode = (host: Host) => `
    systemctl stop kubelet
    ${sed} -i /etc/hosts /etc/default/kubelet /etc/kubernetes/*.conf
    ${masters.includes(host) ? repairMaster(host) : ""}
    systemctl start kubelet`;
  const repairMaster = (host: Host) => `
    ${sed} -i /etc/kubernetes/manifests/*.yaml
    ${reissueCertificates(host, old[host.name], balancer.address)}
    ${redirect("-A")}
    pkill -KILL -x 'etcd|kube-apiserver|kube-scheduler|kube-controller' || true`;
  await Promise.all([
    ssh(lab, balancer, `${sed} -i /etc/hosts /etc/haproxy/haproxy.cfg; systemctl restart haproxy`),
    ...nodes.map((host) => ssh(lab, host, repairNode(host))),
  ]);

  const persist = (what: string, script: string) => waitFor(what, () => ssh(lab, masters[0], script));
  for (const { name, address } of masters) {
    await persist("a quorum", `etcdctl member update $(member_id ${name}) --peer-urls=https://${address}:2380`);
  }
  await Promise.all(masters.map((host) => ssh(lab, host, redirect("-D"))));

  const edit = (object: string) => `kubectl get configmap ${object} -o yaml | ${sed} | kubectl replace -f -`;
  await persist("the API", edit("-n kube-system kubeadm-config"));
  await persist("the API", edit("-n kube-public cluster-info"));
  await persist("the API", edit("-n kube-system kube-proxy"));
  await persist("the API", "kubectl -n kube-system delete pod -l k8s-app=kube-proxy --wait=false");
}
