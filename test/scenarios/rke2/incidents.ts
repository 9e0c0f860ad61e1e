// What people do to the stand-in for RKE2, with no kubemend involved.
import { expect } from "vitest";
import type { Host } from "../../lab/host.ts";
import type { Lab } from "../../lab/lab.ts";
import { waitFor } from "../../lab/wait.ts";
import { memberIds } from "../../support/inspect.ts";

/** Waits until a host's log of RKE2, or of its etcd, says something. */
export function expectLogged(host: Host, fragment: string) {
  const logs = `{ journalctl -o cat -u 'rke2-*'; cat /var/log/pods/*etcd*/*/*.log 2>/dev/null || true; }`;
  return waitFor(`"${fragment}" on ${host.name}`, () => host.run(`${logs} | grep -cF '${fragment}'`), { seconds: 60 });
}

/** Stops a server, deletes its Node, and starts it again. It never comes back by itself. */
export async function deleteServer(lab: Lab, host: Host, on: string) {
  const before = await memberIds(lab);
  await host.run("systemctl stop rke2-server");
  await lab.kubectl(["delete", "node", host.name, "--timeout=60s"], { on });
  await host.run("systemctl start --no-block rke2-server");
  await expectLogged(host, "Failed to test data store connection: connect ECONNREFUSED");
  await expectLogged(host, "removed from the cluster");
  expect(await host.run("systemctl is-active rke2-server || true")).toBe("activating\n");
  expect(await memberIds(lab)).toHaveLength(before.length - 1);
}

export const SERVER = { roles: ["etcd", "control-plane", "worker"] };

export async function clusterId(lab: Lab, on: string) {
  return /"ClusterID" : (\d+)/.exec(await lab.etcdctl(["endpoint", "status", "-w=fields"], { on }))![1];
}

/** Everything in a host's RKE2 settings, file by file. */
export const settingsOf = (host: Host) =>
  host.run(`find /etc/rancher/rke2 -type f ! -name rke2.yaml | sort | xargs tail -vn+1`);

/** RKE2 has finished starting on these hosts, and will start again after a reboot. */
export async function expectStarted(...hosts: Host[]) {
  const started = `for unit in rke2-{server,agent}; do systemctl is-enabled $unit && exec systemctl is-active $unit; done`;
  for (const host of hosts) await waitFor(`RKE2 on ${host.name}`, () => host.run(started), { seconds: 30 });
}
