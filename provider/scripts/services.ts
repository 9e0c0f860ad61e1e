import { ERROR_LINES } from "../formats/log-errors.ts";
import { type Script, sh } from "../formats/shell.ts";
import { COMPONENTS, type Service } from "../model/component.ts";
import { shellFile } from "./load.ts";

const NO_SUCH_UNIT = 5;

const isComponent = (name: string): boolean => COMPONENTS.some((one) => one === name);

/** Defines `pids`, `in_container` and `daemon`. */
export const FIND_PROCESSES = shellFile("processes.sh");

/** Lists the processes in a static pod's container. Only a static pod's uid has no dashes. */
export function inContainer(container: string): Script {
  return sh`for id in $(grep -lsE 'pod[0-9a-f]{32}[./]' /proc/[0-9]*/cgroup | cut -d/ -f3); do
    ! grep -qsF -e ${`/containers/${container}/`} "/proc/$id/mountinfo" || echo "$id"; done`;
}

/**
 * Ends a service's processes. A static pod is ended by process id, which is the same under every container
 * runtime and needs no client of one. The kubelet must be stopped first, or it would start the pod again.
 */
export function stopService({ name, unit, process, container, dataDir = "" }: Service): Script {
  if (unit) {
    // An API server waits a minute for its watchers, and an etcd without a quorum for its requests.
    const kill = sh`systemctl stop --no-block ${unit}; systemctl kill -s KILL ${unit} 2>/dev/null || true`;
    return sh`${[isComponent(name) ? kill : sh``, sh`systemctl stop ${unit}; systemctl reset-failed ${unit} 2>/dev/null || true`]}`;
  }
  const isOurs = process
    ? sh`grep -qzxF -e ${process.argument} "/proc/$id/cmdline"`
    : dataDir
      ? sh`true`
      : sh`in_container "$id"`;
  const running = container
    ? inContainer(container)
    : sh`for id in $(pids ${process?.program ?? name} ${dataDir}); do ! ${isOurs} || echo "$id"; done`;
  return sh`
    tries=0
    while found=$(${running}); [ -n "$found" ]; do
      kill -KILL $found 2>/dev/null || true
      tries=$((tries + 1)); [ $tries -lt 300 ] || { echo ${`${name} does not end`} >&2; exit 1; }
      sleep 0.05
    done`;
}

export function kubeletUnitOf({ name, unit, kubeletUnit }: Service): string {
  return (name === "kubelet" ? unit : kubeletUnit) ?? "kubelet";
}

function startService({ name, unit = "", reloads, apply, launch }: Service): Script {
  if (apply) return sh`${apply}`;
  // As a passing unit, so that it neither ends with our login nor inherits our lock.
  if (launch) {
    return sh`found=$(daemon ${name})
      if [ -n "$found" ]; then kill -HUP $found; else systemd-run -q --service-type=forking ${launch}; fi`;
  }
  // The start of etcd, or of an API server, does not return until there is a quorum. Any other must be seen to succeed.
  const verb = reloads ? sh`reload-or-restart` : isComponent(name) ? sh`restart --no-block` : sh`restart`;
  return sh`systemctl reset-failed ${unit} 2>/dev/null || true; systemctl ${verb} ${unit}`;
}

/**
 * Makes a change and restarts the services that read it.
 * Editing a manifest under a running kubelet takes up to 50 s; stopping the kubelet first takes 2 to 7 and clears its back-off.
 */
export function restartAround(services: readonly Service[], change: Script): Script {
  const pods = services.filter(({ unit, apply, launch }) => !(unit ?? apply ?? launch));
  const others = services.filter((service) => !pods.includes(service) && service.name !== "kubelet");
  const [kubelet] = [...services.filter(({ name }) => name === "kubelet"), ...pods].map(kubeletUnitOf);
  // The old process is gone before this returns, so that a later wait cannot mistake it for the new one.
  const stopped = [...pods, ...others.filter(({ unit, reloads }) => unit && !reloads)];
  return sh`
    ${FIND_PROCESSES}
    ${kubelet ? sh`kubelet=${kubelet}; trap 'systemctl start --no-block "$kubelet"' EXIT; systemctl stop "$kubelet" || [ $? = ${NO_SUCH_UNIT} ]` : sh``}
    ${change}
    ${stopped.map(stopService)}
    ${others.map(startService)}
    ${kubelet ? sh`systemctl reset-failed "$kubelet" 2>/dev/null || true; systemctl start --no-block "$kubelet"; trap - EXIT` : sh``}`;
}

/** Defines what reads logs: `unit_trace` and `pod_trace`, and what those are made of. */
export const READ_LOGS = sh`set +e; ${[FIND_PROCESSES, shellFile("logs.sh", { ERROR_LINES })]}`;

/** The last lines since the host booted. */
export function recentLog(service: Service): Script {
  return sh`
    ${READ_LOGS}
    log=${service.unit ? sh`` : sh`$(pod_logs ${service.name} 0 | head -n 1)`}
    if [ -n "$log" ]; then pod_log "$log"; else unit_log ${service.unit ?? kubeletUnitOf(service)} 0; fi | tail -n 8`;
}
