import { join } from "node:path";
import { installDns } from "../../addons.ts";
import type { Cluster } from "../../cluster.ts";
import { writeTree } from "../../files.ts";
import type { Host } from "../../host.ts";
import { waitFor } from "../../wait.ts";
import { issueCertificates } from "./credentials.ts";
import { deployFiles } from "./deploy-files.ts";
import { etcdFiles, masterFiles, nodeFiles, SANDBOX_IMAGE } from "./node-files.ts";
import { BIN, CLUSTER_FOLDER, KUBE_LB, type Plan, planOf, type Quirks, RUNTIME_BIN, UNITS } from "./plan.ts";
import { DNS_IMAGE, startRegistry } from "./registry.ts";

/** Does nothing where kube-lb runs already. */
export const startKubeLbByHand = (host: Host) => host.run(`pgrep -x kube-lb || ${KUBE_LB} &>/dev/null`);

// Until the first power cut, a leader that is killed stays dead, so that the saved cluster's Leases are free.
const PREPARE = `
  for name in kube-scheduler kube-controller-manager; do
    printf '[Service]\\nRestartPreventExitStatus=SIGKILL\\n' | install -D -m 644 /dev/stdin /run/systemd/system/$name.service.d/once.conf
  done
  hostname -F /etc/hostname`;

async function installNode(plan: Plan, host: Host) {
  const isMember = plan.members.includes(host);
  const isMaster = plan.masters.includes(host);
  const files = {
    ...nodeFiles(plan, host),
    ...(isMember && etcdFiles(plan, host)),
    ...(isMaster && masterFiles(plan, host)),
  };
  await writeTree(host.root, files);
  const units = Object.keys(files).flatMap((path) => path.split(`${UNITS}/`).slice(1));
  await host.run(`${PREPARE}
    ${isMember ? "install -d -m 700 /var/lib/etcd" : `rm ${BIN}/etcd*`}
    ${isMaster ? "" : `rm ${BIN}/kube-{apiserver,controller-manager,scheduler}`}
    systemctl enable ${units.join(" ")}
    ${isMember ? "timeout 40 systemctl start etcd" : ""}
    ${isMaster ? "timeout 60 systemctl start kube-apiserver kube-lb" : ""}
    timeout 60 systemctl start ${units.join(" ")} || { journalctl -n 40 >&2; exit 1; }`);
  if (plan.handStarted?.includes(host.name)) await startKubeLbByHand(host);
  // kubeasz's unit counts as started before containerd listens.
  await waitFor(`containerd on ${host.name}`, () => host.run(`${RUNTIME_BIN}/ctr version`));
  await host.run(`${RUNTIME_BIN}/ctr -n k8s.io images pull --plain-http ${SANDBOX_IMAGE}`);
}

async function registerNodes(cluster: Cluster, { masters, workers, nameOf, deploy }: Plan) {
  const kubectl = (...args: string[]) => waitFor(`kubectl ${args[0]}`, () => cluster.kubectl(args), { seconds: 40 });
  await kubectl(
    "create",
    "clusterrolebinding",
    "kubernetes-crb",
    "--clusterrole=system:kubelet-api-admin",
    "--user=kubernetes",
  );
  await kubectl("apply", "--validate=false", "--recursive", "-f", join(deploy.root, CLUSTER_FOLDER, "yml"));
  await kubectl("label", "--overwrite", "node", ...masters.map(nameOf), "kubernetes.io/role=master");
  await kubectl("label", "--overwrite", "node", ...workers.map(nameOf), "kubernetes.io/role=node", "disk=ssd");
  await installDns(cluster, DNS_IMAGE);
  await kubectl("cordon", ...masters.map(nameOf));
}

/** Lays the hosts out as kubeasz 3.x does. kubeasz itself does not run. */
export async function installAsKubeasz(cluster: Cluster, quirks: Quirks = {}) {
  const plan = planOf(cluster, quirks);
  await Promise.all([issueCertificates(plan), startRegistry(plan.deploy)]);
  await writeTree(plan.deploy.root, deployFiles(plan));
  await plan.deploy.run(`chmod 755 /etc/kubeasz/ezctl; chmod 400 /root/.kube/config ${CLUSTER_FOLDER}/*.kubeconfig`);
  await Promise.all(plan.nodes.map((host) => installNode(plan, host)));
  await registerNodes(cluster, plan);
  return plan;
}
