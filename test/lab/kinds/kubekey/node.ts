// What KubeKey does to every node before kubeadm runs.
import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";
import { SHELL_IMAGE } from "../../system.ts";
import { SCRIPTS, UNITS, writeScript, writeService } from "./units.ts";

export const DOMAIN = "lb.kubesphere.local";
export const INIT_OS = `${SCRIPTS}/initOS.sh`;
export const KUBELET_DROP_IN = `${UNITS}/kubelet.service.d/10-kubeadm.conf`;
export const CRI_SOCKET = "unix:///run/containerd/containerd.sock";

// A lab host can apply only the first three.
const SYSCTLS = [
  "net.ipv4.ip_forward = 1",
  "net.ipv4.ip_local_reserved_ports = 30000-32767",
  "net.core.somaxconn = 32768",
  "vm.max_map_count = 262144",
  "fs.inotify.max_user_instances = 524288",
];

const MODULES = {
  "kubekey-br_netfilter": ["br_netfilter", "overlay"],
  "kube_proxy-ipvs": ["ip_vs", "ip_vs_rr", "ip_vs_wrr", "ip_vs_sh", "nf_conntrack"],
};

export const hostsLine = ({ address, name }: Host) => `${address}  ${name}.cluster.local ${name}`;

/** KubeKey's own script also turns swap off and drops the page cache, which here would hit the machine. */
function initOs(all: Host[]) {
  return [
    ...SYSCTLS.map((setting) => `echo '${setting}' >> /etc/sysctl.conf`),
    "echo '* soft nofile 1048576' >> /etc/security/limits.conf",
    "echo '* hard nofile 1048576' >> /etc/security/limits.conf",
    ...Object.entries(MODULES).flatMap(([file, modules]) => [
      `modprobe -a ${modules.join(" ")}`,
      `printf '%s\\n' ${modules.join(" ")} > /etc/modules-load.d/${file}.conf`,
    ]),
    "sysctl -p",
    "",
    "sed -i '/^# kubekey hosts BEGIN/,/^# kubekey hosts END/d' /etc/hosts",
    "cat >>/etc/hosts<<EOF",
    "# kubekey hosts BEGIN",
    ...all.map(hostsLine),
    `${all[0].address}  ${DOMAIN}`,
    "# kubekey hosts END",
    "EOF",
  ];
}

async function startContainerd(host: Host) {
  const cri = `plugins."io.containerd.grpc.v1.cri"`;
  const configuration = lines(
    ["version = 2", `root = "/var/lib/containerd"`, `state = "/run/containerd"`, ""],
    [`[${cri}]`, `  sandbox_image = "${SHELL_IMAGE}"`],
    ["  restrict_oom_score_adj = true", "  disable_hugetlb_controller = true", "  disable_apparmor = true"],
    [`  [${cri}.cni]`, `    bin_dir = "/opt/cni/bin"`, `    conf_dir = "/etc/cni/net.d"`],
  );
  await host.writeFile("/etc/containerd/config.toml", configuration);
  await host.writeFile("/etc/crictl.yaml", lines(`runtime-endpoint: ${CRI_SOCKET}`, `image-endpoint: ${CRI_SOCKET}`));
  await writeService(host, "containerd", [
    ...["Type=notify", "ExecStartPre=-/sbin/modprobe overlay", "ExecStart=/usr/bin/containerd"],
    ...["Delegate=yes", "KillMode=process", "Restart=always", "RestartSec=5", "TasksMax=infinity"],
  ]);
  await host.run("systemctl enable --now containerd");
}

async function enableKubelet(host: Host) {
  const start = "ExecStart=/usr/local/bin/kubelet";
  await writeService(host, "kubelet", [start, "Restart=always", "StartLimitInterval=0", "RestartSec=10"]);
  const variables = {
    KUBELET_KUBECONFIG_ARGS:
      "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf",
    KUBELET_CONFIG_ARGS: "--config=/var/lib/kubelet/config.yaml",
    KUBELET_EXTRA_ARGS: `--node-ip=${host.address} --hostname-override=${host.name} `,
  };
  const dropIn = lines(
    "[Service]",
    Object.entries(variables).map(([name, value]) => `Environment="${name}=${value}"`),
    ["/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet"].map((path) => `EnvironmentFile=-${path}`),
    "ExecStart=",
    `${start} $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS`,
  );
  await host.writeFile(KUBELET_DROP_IN, dropIn);
  await host.run("mkdir -p /etc/kubernetes/manifests; systemctl enable kubelet");
}

/** Leaves /etc/hosts as an OS installer writes it. */
export const forgetOtherHosts = (host: Host) =>
  host.writeFile("/etc/hosts", lines("127.0.0.1 localhost", `127.0.1.1 ${host.name}`, ""));

/** The first of `all` is the first master. */
export async function prepareNode(host: Host, all: Host[]) {
  await forgetOtherHosts(host);
  await writeScript(host, "initOS.sh", initOs(all));
  await host.run(INIT_OS);
  await startContainerd(host);
  await enableKubelet(host);
}
