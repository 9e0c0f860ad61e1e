import { mayAdd } from "../../analyze/quorum.ts";
import { hostOf } from "../../formats/address.ts";
import { sh } from "../../formats/shell.ts";
import type { Run } from "../../operations/run.ts";
import { countVoters, withApi, withQuorum } from "../../operations/support/cluster.ts";
import { assertAsPlanned } from "../../operations/support/recheck.ts";
import { ensure, waitFor } from "../../operations/support/wait.ts";
import type { StepOf } from "../../plan/step.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { setDataAside } from "../../steps/etcd-folders.ts";
import { runningAs, settingOf } from "./config.ts";
import { configure } from "./configure.ts";
import { ADMIN_KUBECONFIG, AGENT, ETCD, NODE_PASSWORD, SERVER, type Unit } from "./paths.ts";
import { receiveSnapshot, reset } from "./reset.ts";
import type { Setup, Task } from "./tasks.ts";
import { assertRunning, END_PODS, start, STOP } from "./unit.ts";

/** The first password that a name comes with counts, and the host's key has proven who this is. */
function forgetPassword(run: Run, node: string): Promise<void> {
  return withApi(run, { for: `the API to forget the password of ${node}`, seconds: 180 }, (api) =>
    api.delete(`/api/v1/namespaces/kube-system/secrets/${node}.node-password.rke2`),
  );
}

async function join(run: Run, node: string, unit: Unit, setup: Setup): Promise<void> {
  await configure(run, node, unit, setup);
  ensure(
    settingOf(runningAs(run.fleet.host(node), unit), "server"),
    `${node} has no \`server:\`, and would found a second cluster.`,
  );
  await run.fleet.connection(node).run(sh`
    ${CHANGE_LOCK}
    [ ! -e ${ETCD}/member/wal ] || { echo ${`${ETCD} already holds etcd data`} >&2; exit 1; }
    ${STOP}
    rm -f ${ETCD}/name ${AGENT}/etc/*load-balancer.json`);
  await forgetPassword(run, node);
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
  await run.fleet.connection(node).run(script, { slow: true });
  await run.fleet.read(node);
}

export function performRke2Step(run: Run, step: StepOf<"distro">): Promise<void> {
  const { node } = step;
  const task = step.task as Task;
  switch (task.name) {
    case "retire":
    case "uninstall":
      return stop(run, node, task.name === "uninstall");
    case "forget-password":
      return forgetPassword(run, node);
    case "send-snapshot":
      return receiveSnapshot(run, node);
    case "join":
      return join(run, node, task.unit, task.setup);
    case "reset":
      return reset(run, node, task.restore, task.setup);
  }
}
