// The migration of the kind kubeasz, in the manner of by-hand.ts.
import type { Host } from "../lab/host.ts";
import { VOLUME } from "../lab/kinds/kubeasz/nfs.ts";
import { BIN, CLUSTER_FOLDER, KUBE_LB, KUBE_LB_CONF, SSL, UNITS } from "../lab/kinds/kubeasz/plan.ts";
import type { Lab } from "../lab/lab.ts";
import { waitFor } from "../lab/wait.ts";
import { logIn, sedFor } from "./by-hand.ts";

const ssh = (lab: Lab, host: Host, script: string, input?: string) =>
  logIn(lab, host, `set -euo pipefail; PATH=${BIN}:$PATH\n${script}`, input);

/** Signs the certificates again for the same keys, and brings the installer's own files up to date. */
const repairDeployHost = (lab: Lab, old: Record<string, string>, sed: string) => `
  cd ${CLUSTER_FOLDER}
  ${sed} -i hosts config.yml yml/*.yaml yml/*/*.yaml kube*.kubeconfig ssl/*-csr.json /root/.kube/config
  ${["w1", "w2"]
    .map((name) => lab.host(name))
    .map((host) => `sed -i "s/^${host.address}$/& k8s_nodename='${lab.nodeName(host)}'/" hosts`)
    .join("\n")}
  cd ssl
  sed -i 's/system:node:${lab.host("w1").address}/system:node:${old.w1}/' ${old.w1}-kubelet-csr.json
  for name in etcd kubernetes ${lab.nodes.map((host) => `${lab.nodeName(host)}-kubelet`).join(" ")}; do
    names=$(openssl x509 -in $name.pem -noout -ext subjectAltName | tail -1 | sed 's/IP Address/IP/g' | ${sed})
    openssl x509 -in $name.pem -x509toreq -key $name-key.pem -copy_extensions copy -out $name.csr
    openssl x509 -req -in $name.csr -CA ca.pem -CAkey ca-key.pem -days 18250 -copy_extensions copy -out $name.pem \
      -extfile <(echo "subjectAltName=$names")
  done`;

/** Edits the files, reissues five certificates, updates the member, re-exports, and makes the volume again. */
export async function followMigration(lab: Lab, old: Record<string, string>) {
  const [m1, w1, w2] = lab.hosts;
  const sed = sedFor(lab, old);
  await ssh(lab, m1, repairDeployHost(lab, old, sed));

  const repairNode = async (host: Host, script: string) => {
    const certificate = await ssh(lab, m1, `cat ${CLUSTER_FOLDER}/ssl/${lab.nodeName(host)}-kubelet.pem`);
    const common = `cat >${SSL}/kubelet.pem; ${sed} -i /etc/hosts ${KUBE_LB_CONF} /etc/calico/calicoctl.cfg`;
    await ssh(lab, host, `${common}\n${script}`, certificate);
  };
  await Promise.all([
    repairNode(
      m1,
      `cp ${CLUSTER_FOLDER}/ssl/{etcd,kubernetes}.pem ${SSL}
      ${sed} -i /etc/etcd/etcd.conf ${UNITS}/kube-apiserver.service /etc/exports
      sed -i 's/--secure-port/--kubelet-preferred-address-types=InternalIP &/' ${UNITS}/kube-apiserver.service
      exportfs -ra
      systemctl daemon-reload
      systemctl restart etcd kube-lb
      etcdctl member update $(etcdctl member list | cut -d, -f1) --peer-urls=https://${m1.address}:2380
      systemctl kill -s KILL kube-apiserver || true
      systemctl restart kube-apiserver
      systemctl restart kube-controller-manager kube-scheduler`,
    ),
    // Its Node's name would pass for its address.
    repairNode(
      w1,
      `sed -i 's/--root-dir/--node-ip=${w1.address} &/' ${UNITS}/kubelet.service
      systemctl daemon-reload
      systemctl restart kube-lb`,
    ),
    repairNode(w2, `${KUBE_LB} -s reload`),
  ]);

  const editObjects = async () => {
    const calico = `kubectl apply -f ${CLUSTER_FOLDER}/yml/calico.yaml`;
    await waitFor("the API", () => ssh(lab, m1, calico));
    await ssh(
      lab,
      m1,
      `volume=$(kubectl get pv ${VOLUME} -o yaml | ${sed})
      kubectl patch pv ${VOLUME} -p '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'
      kubectl delete pv ${VOLUME} --wait=false
      kubectl patch pv ${VOLUME} -p '{"metadata":{"finalizers":null}}'
      kubectl create -f - <<<"$volume"
      kubectl wait pvc/${VOLUME} --for=jsonpath={.status.phase}=Bound --timeout=60s`,
    );
  };
  await Promise.all([
    editObjects(),
    ...lab.nodes.map((host) => ssh(lab, host, "systemctl restart kubelet kube-proxy")),
  ]);
}
