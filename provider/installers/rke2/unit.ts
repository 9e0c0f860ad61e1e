// Stopping and starting RKE2 on a host.
import { type Script, sh } from "../../formats/shell.ts";
import { CONTROL_PLANE } from "../../model/component.ts";
import type { Run } from "../../operations/run.ts";
import { ensure, waitFor } from "../../operations/support/wait.ts";
import { messageOf, PermanentError, RepairError } from "../../problem.ts";
import { FIND_PROCESSES, recentLog, stopService } from "../../scripts/services.ts";
import { ETCD, ETCD_CONFIG, GENERATED_PODS, KUBELET_KUBECONFIG, type Unit, UNITS } from "./paths.ts";

// RKE2 may end a few times while a server is not ready for it, but then systemd's restarts lead nowhere.
const RESTARTS_TOLERATED = 5;
// A first start pulls the images.
export const START_SECONDS = 900;

const end = (program: string, argument: string): Script =>
  stopService({ name: program, process: { program, argument } });

/**
 * Ends RKE2, etcd and the control plane, and leaves the workloads running. The unit is disabled first, since a reboot
 * without data could found a cluster. RKE2's own script for this unmounts the data's disk in many versions, and empties
 * one that is busy.
 */
export const STOP = sh`
  for unit in ${UNITS}; do
    said=$(systemctl disable -q --now "$unit" 2>&1) || true
    state=$(systemctl show -p ActiveState -p UnitFileState "$unit")
    if echo "$state" | grep -qE '=(active|activating|deactivating|reloading|enabled)$'; then
      echo "$unit cannot be stopped and disabled: $said" >&2; exit 1
    fi
  done
  rm -f ${GENERATED_PODS.filter((path) => !path.endsWith("/kube-proxy.yaml"))}
  ${FIND_PROCESSES}
  ${end("kubelet", `--kubeconfig=${KUBELET_KUBECONFIG}`)}
  ${CONTROL_PLANE.map((name) => stopService({ name }))}
  ${end("etcd", `--config-file=${ETCD_CONFIG}`)}`;

/** Follows `STOP`. Volumes stay mounted, and containers that are not Kubernetes' run on. */
export const END_PODS = sh`
  for shim in $(pids containerd-shim); do
    grep -qzxF k8s.io "/proc/$shim/cmdline" 2>/dev/null || continue
    for status in $(grep -lE "^PPid:[[:space:]]+$shim$" /proc/[0-9]*/status 2>/dev/null); do
      process=\${status%/status}; kill -KILL "\${process#/proc/}" 2>/dev/null || true
    done
  done`;

/** The unit's start returns only once it has joined, which may be never. */
export async function start(
  run: Run,
  node: string,
  unit: Unit,
  goal: string,
  check: () => Promise<unknown>,
): Promise<void> {
  const connection = run.pool.connection(node);
  await connection.run(
    sh`systemctl reset-failed ${unit} 2>/dev/null || true; systemctl enable -q --now --no-block ${unit}`,
  );
  try {
    await waitFor(run, { for: `${unit} on ${node} to ${goal}`, seconds: START_SECONDS }, async () => {
      const restarts = Number((await connection.run(sh`systemctl show -p NRestarts ${unit}`)).split("=")[1]);
      if (restarts > RESTARTS_TOLERATED) throw new PermanentError(`${unit} on ${node} keeps ending.`);
      await check();
    });
  } catch (error) {
    const log = await connection.run(recentLog({ name: unit, unit })).then(
      (lines) => `The last lines of its log:\n${lines}`,
      (failure: unknown) => `Its log cannot be read: ${messageOf(failure)}`,
    );
    throw new RepairError(`${messageOf(error)} ${log}`);
  }
}

export async function assertRunning(run: Run, node: string, unit: Unit): Promise<void> {
  const { startedAt, etcdData } = await run.pool.read(node, { dataDir: ETCD });
  ensure(startedAt.kubelet, "its kubelet has not started");
  ensure(unit === "rke2-agent" || etcdData, "it has no etcd data yet");
}
