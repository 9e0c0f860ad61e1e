import { mayAdd } from "../../analyze/quorum.ts";
import { hostOf, joinHostPort } from "../../formats/address.ts";
import { sh } from "../../formats/shell.ts";
import { setDataAside } from "../../operations/etcd/data-folders.ts";
import { none, onNode, type Operation, unlessWorker } from "../../operations/operation.ts";
import { toChangeOn, toRemove } from "../../operations/permission.ts";
import type { Run } from "../../operations/run.ts";
import { countVoters, withApi, withQuorum } from "../../operations/support/cluster.ts";
import { assertAsPlanned } from "../../operations/support/recheck.ts";
import { ensure, waitFor } from "../../operations/support/wait.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { runningAs, settingOf } from "./config.ts";
import { configure, describeSetup, previewSetup, type Setup } from "./configure.ts";
import { ADMIN_KUBECONFIG, AGENT, ETCD, NODE_PASSWORD, SERVER, type Unit } from "./paths.ts";
import { assertRunning, END_PODS, start, STOP } from "./unit.ts";

/** The first password that a name comes with counts, and the host's key has proven who this is. */
function deletePassword(run: Run, node: string): Promise<void> {
  return withApi(run, { for: `the API to forget the password of ${node}`, seconds: 180 }, (api) =>
    api.delete(`/api/v1/namespaces/kube-system/secrets/${node}.node-password.rke2`),
  );
}

async function join(run: Run, node: string, unit: Unit, setup: Setup): Promise<void> {
  await configure(run, node, unit, setup);
  ensure(
    settingOf(runningAs(run.pool.host(node), unit), "server"),
    `${node} has no \`server:\`, and would found a second cluster.`,
  );
  await run.pool.connection(node).run(sh`
    ${CHANGE_LOCK}
    [ ! -e ${ETCD}/member/wal ] || { echo ${`${ETCD} already holds etcd data`} >&2; exit 1; }
    ${STOP}
    rm -f ${ETCD}/name ${AGENT}/etc/*load-balancer.json`);
  await deletePassword(run, node);
  if (unit === "rke2-agent") return start(run, node, unit, "start its kubelet", () => assertRunning(run, node, unit));
  await waitFor(run, { for: `etcd to be able to take ${node}`, seconds: 120 }, async () => {
    const { voters, working, silent } = await countVoters(run);
    ensure(mayAdd(voters.length, working.length), silent);
  });
  const address = run.spec.nodes.find(({ name }) => name === node)?.address;
  await start(run, node, unit, "become a voter", async () => {
    const members = await withQuorum(run, (etcd) => etcd.members(), node);
    const member = members.find(({ peerUrls }) => peerUrls.some((url) => hostOf(url) === address));
    ensure(member, "it is not in the member list yet");
    ensure(!member.learner, "it is still a learner");
    await assertRunning(run, node, unit);
  });
}

/** Its settings and its snapshots stay. Without its keys, it is as after a fresh installation. */
async function stop(run: Run, node: string, forGood: boolean): Promise<void> {
  await assertAsPlanned(run, node);
  const setKeysAside = sh`
    for path in ${ADMIN_KUBECONFIG} ${NODE_PASSWORD} ${SERVER}/tls ${SERVER}/cred ${SERVER}/*token \
      ${AGENT}/*.crt ${AGENT}/*.key ${AGENT}/*.kubeconfig; do
      [ -e "$path" ] || [ -L "$path" ] || continue
      target=${`${run.folder}/rke2-set-aside`}\${path%/*}; mkdir -p "$target"; mv "$path" "$target"
    done`;
  const script = sh`
    ${[CHANGE_LOCK, STOP, setDataAside(run, { dataDir: ETCD })]}
    rm -f ${ETCD}/name ${ETCD}/config ${ETCD}/tombstone
    ${forGood ? [END_PODS, setKeysAside] : []}`;
  await run.pool.connection(node).run(script, { slow: true });
  await run.pool.read(node);
}

const SERVERS = ["etcd", "kube-apiserver"];
const CLEAR_PASSWORD = "clear the node password that the cluster has on record";

export const forgetPassword: Operation<{ readonly node: string }> = {
  name: "forget-password",
  describe: ({ node }, cluster) => onNode(cluster, node, "kubelet", CLEAR_PASSWORD),
  permissions: ({ node }) => [toChangeOn(node, "clear the node password", { forgetPassword: true })],
  needsBackup: unlessWorker,
  downtime: none,
  files: none,
  run: (run, { node }) => deletePassword(run, node),
};

export const joinRke2: Operation<{
  readonly node: string;
  readonly unit: Unit;
  readonly server: string;
  readonly setup: Setup;
}> = {
  name: "join-rke2",
  describe({ node, unit, server, setup }, cluster) {
    const { address = "" } = cluster.spec.nodes.find(({ name }) => name === node) ?? {};
    const member = unit === "rke2-server" ? `, as an etcd member at https://${joinHostPort(address, 2380)}` : "";
    const details = [...describeSetup(cluster, node, setup), CLEAR_PASSWORD];
    return onNode(
      cluster,
      node,
      member ? "etcd" : "kubelet",
      `start ${unit} to join through ${server}${member}`,
      details,
    );
  },
  permissions: ({ node, unit, server, setup }) => [toChangeOn(node, `start ${unit}`, { join: server, unit, setup })],
  needsBackup: unlessWorker,
  downtime: ({ node, unit }) => (unit === "rke2-server" ? [{ node, awaits: ["etcd"] }] : []),
  files: ({ node, unit, setup }, preview, cluster) => previewSetup(preview, cluster, node, unit, setup),
  run: (run, { node, unit, setup }) => join(run, node, unit, setup),
};

export const archiveRke2Data: Operation<{ readonly node: string }> = {
  name: "archive-rke2-data",
  describe: ({ node }, cluster) =>
    onNode(cluster, node, "etcd", "stop RKE2, etcd and the control plane, and set its etcd data aside"),
  permissions: ({ node }) => [toRemove(`stop RKE2 and set its etcd data aside on ${node}`, { archiveData: node })],
  needsBackup: unlessWorker,
  downtime: ({ node }) => [{ node, stops: SERVERS }],
  files: none,
  run: (run, { node }) => stop(run, node, false),
};

export const uninstallRke2: Operation<{ readonly node: string }> = {
  name: "uninstall-rke2",
  describe: ({ node }, cluster) =>
    onNode(cluster, node, "kubelet", "stop RKE2 and its pods for good, and set its keys aside"),
  permissions: ({ node }) => [toRemove(`stop RKE2 for good on ${node}`, { uninstall: node })],
  needsBackup: unlessWorker,
  downtime: ({ node }) => [{ node, stops: [...SERVERS, "every pod"] }],
  files: none,
  run: (run, { node }) => stop(run, node, true),
};
