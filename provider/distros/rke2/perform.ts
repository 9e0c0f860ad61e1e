import { FIND_PROCESSES, recentLog, stopService } from "../../clients/services.ts";
import { sh } from "../../clients/shell.ts";
import { hostOf } from "../../formats/address.ts";
import { setSetting } from "../../formats/settings.ts";
import { mayAdd } from "../../plan/quorum.ts";
import type { StepOf } from "../../plan/step.ts";
import { assertServing, countVoters, withApi, withQuorum } from "../../run/cluster.ts";
import type { Run } from "../../run/context.ts";
import { CHANGE_LOCK } from "../../run/lock.ts";
import { render, templateFacts } from "../../run/render.ts";
import { ensure, Hopeless, waitFor } from "../../run/wait.ts";
import { changeHost } from "../../run/write.ts";
import { messageOf, RepairError } from "../../problem.ts";
import { awaitApi } from "../../steps/await-api.ts";
import { sendSnapshot } from "../../steps/back-up.ts";
import { setDataAside } from "../../steps/retire-member.ts";
import { openSnapshot } from "../../survey/snapshot.ts";
import { fileFor, settingOf } from "./config.ts";
import { sharedSettings, tokenFor } from "./inherit.ts";
import { ADMIN_KUBECONFIG, AGENT, ETCD, NODE_PASSWORD, OTHER_PROGRAMS, SERVER, type Unit, UNITS } from "./paths.ts";
import type { Setup, Task } from "./tasks.ts";

// RKE2 may end a few times while a server is not ready for it, but then systemd's restarts lead nowhere.
const RESTARTS_TOLERATED = 5;
// A first start pulls the images.
const START_SECONDS = 900;

/** Stopping the unit leaves etcd running. It is disabled first, since a reboot without data could found a cluster. */
const STOP = sh`
  PATH=$PATH:${OTHER_PROGRAMS}
  for unit in ${UNITS}; do systemctl disable -q --now "$unit" 2>/dev/null || true; done
  rke2-killall.sh >/dev/null 2>&1 || true
  rm -f ${AGENT}/pod-manifests/etcd.yaml
  ${FIND_PROCESSES}
  if [ -d ${ETCD} ]; then ${stopService({ name: "etcd", dataDir: ETCD })}; fi`;

function snapshotPath(run: Run): string {
  return `${run.folder}/work/snapshot.db`;
}

async function configure(run: Run, node: string, unit: Unit, setup: Setup): Promise<void> {
  const host = run.fleet.host(node);
  const contents = new Map((await render(run, host, setup.edits)).map(({ path, content }) => [path, content]));
  // A live server's files have followed this run's moves by now.
  const source = setup.template?.saved
    ? templateFacts(run, setup.template)
    : run.fleet.hosts[setup.template?.name ?? ""];
  const shared = source ? Object.entries(sharedSettings(source, unit)) : [];
  const token = source && setup.token ? [["token", tokenFor(source, unit)] as const] : [];
  for (const [name, value] of [...token, ...shared.filter(([key]) => setup.settings.includes(key))]) {
    const path = fileFor(host, name);
    contents.set(path, setSetting(contents.get(path) ?? host.files[path]?.content ?? "", name, value));
  }
  const copies = setup.files.map((path) => ({
    path,
    content: source?.files[path]?.content,
    like: source?.files[path],
  }));
  const writes = [...[...contents].map(([path, content]) => ({ path, content })), ...copies.filter(({ like }) => like)];
  if (writes.length > 0) await changeHost(run, node, { writes, restart: [] });
}

/** The unit's start returns only once it has joined, which may be never. */
async function start(run: Run, node: string, unit: Unit, goal: string, check: () => Promise<unknown>): Promise<void> {
  const connection = run.fleet.connection(node);
  await connection.run(
    sh`systemctl reset-failed ${unit} 2>/dev/null || true; systemctl enable -q --now --no-block ${unit}`,
  );
  try {
    await waitFor(run, { for: `${unit} on ${node} to ${goal}`, seconds: START_SECONDS }, async () => {
      const restarts = Number((await connection.run(sh`systemctl show -p NRestarts ${unit}`)).split("=")[1]);
      if (restarts > RESTARTS_TOLERATED) throw new Hopeless(`${unit} on ${node} keeps ending.`);
      await check();
    });
  } catch (error) {
    throw new RepairError(
      `${messageOf(error)} The last lines of its log:\n${await connection.run(recentLog({ name: unit, unit }))}`,
    );
  }
}

async function assertRunning(run: Run, node: string, unit: Unit): Promise<void> {
  const { startedAt, etcdData } = await run.fleet.read(node, { dataDir: ETCD });
  ensure(startedAt.kubelet, "its kubelet has not started");
  ensure(unit === "rke2-agent" || etcdData, "it has no etcd data yet");
}

/** The first password that a name comes with counts, and the host's key has proven who this is. */
function forgetPassword(run: Run, node: string): Promise<void> {
  return withApi(run, { for: `the API to forget the password of ${node}`, seconds: 180 }, (api) =>
    api.delete(`/api/v1/namespaces/kube-system/secrets/${node}.node-password.rke2`),
  );
}

async function join(run: Run, node: string, unit: Unit, setup: Setup): Promise<void> {
  await configure(run, node, unit, setup);
  ensure(settingOf(run.fleet.host(node), "server"), `${node} has no \`server:\`, and would found a second cluster.`);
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

async function reset(run: Run, node: string, restore: boolean, setup: Setup): Promise<void> {
  const unit = "rke2-server";
  const log = `${run.folder}/cluster-reset.log`;
  const flags = restore ? [`--cluster-reset-restore-path=${snapshotPath(run)}`, "--etcd-s3=false"] : [];
  await configure(run, node, unit, setup);
  // The flag guards against a second reset by mistake; here it is left from one that was interrupted.
  const script = sh`
    ${CHANGE_LOCK}
    ${STOP}
    mkdir -p ${run.folder}; rm -f ${SERVER}/db/reset-flag
    (umask 022; exec timeout ${START_SECONDS} rke2 server --cluster-reset ${flags}) </dev/null >${log} 2>&1 8>&- || true
    ${STOP}
    grep -q 'restart without --cluster-reset' ${log} || { tail -n 8 ${log} >&2; exit 1; }
    systemctl enable -q ${unit}; rm -f ${snapshotPath(run)}`;
  await run.fleet.connection(node).run(script, { slow: true });
  await start(run, node, unit, "serve", () => assertRunning(run, node, unit).then(() => assertServing(run, node)));
  await awaitApi(run, { node });
}

async function receiveSnapshot(run: Run, node: string): Promise<void> {
  const { chunks } = await openSnapshot(run.fleet, run.spec.restore ?? {});
  const hash = await sendSnapshot(run, node, snapshotPath(run), chunks);
  ensure(hash === run.facts.snapshot?.hash, "The snapshot has changed since it was checked.");
}

/** Its settings and its snapshots stay. Without its keys, it is as after a fresh installation. */
async function stop(run: Run, node: string, forGood: boolean): Promise<void> {
  const setKeysAside = sh`
    for path in ${ADMIN_KUBECONFIG} ${NODE_PASSWORD} ${SERVER}/tls ${SERVER}/cred ${SERVER}/*token \
      ${AGENT}/*.crt ${AGENT}/*.key ${AGENT}/*.kubeconfig; do
      [ -e "$path" ] || [ -L "$path" ] || continue
      target=${`${run.folder}/rke2-set-aside`}\${path%/*}; mkdir -p "$target"; mv "$path" "$target"
    done`;
  const script = sh`
    ${[CHANGE_LOCK, STOP, setDataAside(run, ETCD)]}
    rm -f ${ETCD}/name ${ETCD}/config ${ETCD}/tombstone
    ${forGood ? setKeysAside : sh``}`;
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
