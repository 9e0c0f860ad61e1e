// What Kubespray puts on every node before kubeadm runs.
import { stringify } from "yaml";
import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";
import { SHELL_IMAGE } from "../../system.ts";
import { writeService } from "../kubekey/units.ts";

export const KUBELET_ENV = "/etc/kubernetes/kubelet.env";
export const KUBELET_SETTINGS = "/etc/kubernetes/kubelet-config.yaml";
export const PKI = "/etc/kubernetes/ssl";
export const DNS_ADDRESS = "198.19.128.10";

export async function startContainerd(host: Host) {
  const cri = `plugins."io.containerd.grpc.v1.cri"`;
  const nested = ["restrict_oom_score_adj", "disable_hugetlb_controller", "disable_apparmor"];
  await host.writeFile(
    "/etc/containerd/config.toml",
    lines(
      ["version = 2", `[${cri}]`, `  sandbox_image = "${SHELL_IMAGE}"`],
      nested.map((name) => `  ${name} = true`),
    ),
  );
  const settings = ["Type=notify", "Delegate=yes", "KillMode=process", "Restart=always", "RestartSec=5"];
  await writeService(host, "containerd", ["ExecStart=/usr/local/bin/containerd", ...settings]);
  await host.run("systemctl enable --now containerd");
}

function kubeletSettings({ address }: Host) {
  const settings = {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    authentication: { webhook: { enabled: true }, x509: { clientCAFile: `${PKI}/ca.crt` } },
    staticPodPath: "/etc/kubernetes/manifests",
    healthzBindAddress: "127.0.0.1",
    rotateCertificates: true,
    clusterDomain: "cluster.local",
    clusterDNS: [DNS_ADDRESS],
    // What a kubelet needs in order to run nested.
    cgroupDriver: "cgroupfs",
    failSwapOn: false,
    imageGCHighThresholdPercent: 100,
    evictionHard: { "nodefs.available": "0%", "imagefs.available": "0%" },
  };
  const endpoint = "containerRuntimeEndpoint : unix:///var/run/containerd/containerd.sock";
  return stringify(settings) + lines(endpoint, `address: "${address}"`);
}

/** The unit does not read kubeadm's flags or settings, and one variable spans several lines. */
async function enableKubelet(host: Host) {
  const files = ["bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf", `config=${KUBELET_SETTINGS}`];
  const variables = {
    KUBE_LOG_LEVEL: "--v=2",
    KUBELET_ADDRESS: `--node-ip=${host.address}`,
    KUBELET_HOSTNAME: `--hostname-override=${host.name}`,
    KUBELET_ARGS: [...files, "kubeconfig=/etc/kubernetes/kubelet.conf"].map((flag) => `--${flag} \\\n`).join("") + " ",
    KUBELET_CLOUDPROVIDER: "",
  };
  await host.writeFile(KUBELET_ENV, lines(Object.entries(variables).map(([name, value]) => `${name}="${value}"`)));
  await host.writeFile(KUBELET_SETTINGS, kubeletSettings(host));
  const command = ["/usr/local/bin/kubelet", ...Object.keys(variables).map((name) => `$${name}`)].join(" \\\n\t\t");
  const restarts = ["Restart=always", "RestartSec=10s"];
  await writeService(host, "kubelet", [`EnvironmentFile=-${KUBELET_ENV}`, `ExecStart=${command}`, ...restarts]);
  await host.run("systemctl enable kubelet");
}

/** /etc/hosts names no other node, as from Kubespray 2.29. */
export async function prepareNode(host: Host, moreHosts: string[]) {
  await host.writeFile("/etc/hosts", lines("127.0.0.1 localhost", `127.0.1.1 ${host.name}`, moreHosts));
  await host.writeFile("/etc/sysctl.d/99-sysctl.conf", lines("net.ipv4.ip_forward=1"));
  await host.run(`
    useradd --system kube
    install -d -o kube -g root ${PKI} /etc/kubernetes/manifests /usr/local/bin/kubernetes-scripts
    ln -s ${PKI} /etc/kubernetes/pki`);
  await startContainerd(host);
  await enableKubelet(host);
}
