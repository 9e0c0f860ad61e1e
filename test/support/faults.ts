// Plants faults on lab hosts.
import { existsSync } from "node:fs";
import { expect } from "vitest";
import type { Host } from "../lab/host.ts";
import type { Lab } from "../lab/lab.ts";
import { waitFor } from "../lab/wait.ts";
import type { Operator } from "./operator.ts";
import { expectSaid, manage } from "./outcomes.ts";

export const MANIFESTS = "/etc/kubernetes/manifests";
export const MEMBER = "/var/lib/etcd/member";

/** For the scenarios of a series, of which any may be the first. */
export async function manageOnce(lab: Lab, operator: Operator) {
  if (!existsSync(operator.stackFile)) await manage(operator, lab.hosts);
}

/** Runs a script on a host's disk between a power cut and the next boot. */
export async function whileOff(host: Host, script: string) {
  await host.powerOff();
  await host.run(script);
  await host.powerOn();
}

export const disabling = (...units: string[]) =>
  units.map((unit) => `rm /etc/systemd/system/*.wants/${unit}.service`).join("; ");

/** The first two pages stay, so the file still looks like a database. */
export const damagingDatabase = (member: string) =>
  `head -c 300k /dev/zero | tr '\\0' U | dd of=${member}/snap/db bs=4k seek=2 iflag=fullblock conv=notrunc status=none`;

export const damagingLog = (folder: string) =>
  `for file in ${folder}/*.wal; do printf %0900d 7 | dd of="$file" bs=1 seek=4000 conv=notrunc status=none; done`;

export const DAMAGE_DATABASE = damagingDatabase(MEMBER);
export const DAMAGE_LOG = damagingLog(`${MEMBER}/wal`);

/** Changes a stored value in place, which no checksum of bbolt's notices. Also works under a running etcd. */
export const changingValue = (text: string) => `
  for at in $(grep -obUa ${text} ${MEMBER}/snap/db | cut -d: -f1); do
    printf X | dd of=${MEMBER}/snap/db bs=1 seek=$at conv=notrunc status=none
  done`;

/**
 * Stand-ins for swap, which a lab host cannot have: a file in place of /proc/swaps that a unit fills from fstab at
 * every boot, and a swapoff that empties it. The kubelet that refuses to start is real.
 */
export const STAND_IN_SWAP = `
  echo '/swap.img none swap sw 0 0' >>/etc/fstab
  sed -i 's/failSwapOn: false/failSwapOn: true/' /var/lib/kubelet/config.yaml
  rm /sbin/swapoff; printf '#!/bin/sh\\necho Filename >/run/swaps\\n' >/sbin/swapoff
  printf '#!/bin/sh\\n(echo Filename; grep "^/.* swap " /etc/fstab) >/run/swaps\\nmount --bind /run/swaps /proc/swaps\\n' >/sbin/stand-in-swapon
  chmod +x /sbin/swapoff /sbin/stand-in-swapon
  printf '[Unit]\\nBefore=kubelet.service ssh.service\\n[Service]\\nType=oneshot\\nExecStart=/sbin/stand-in-swapon\\n' >/etc/systemd/system/stand-in-swap.service
  ln -s ../stand-in-swap.service /etc/systemd/system/multi-user.target.wants/`;

/** Stand-ins for an unloaded module, since a lab host cannot load one: its settings are hidden until a modprobe. */
export const STAND_IN_UNLOADED_MODULE = `
  mount -t tmpfs none /proc/sys/net/bridge
  printf '#!/bin/sh\\n[ "$1" != br_netfilter ] || umount /proc/sys/net/bridge\\n' >/usr/local/sbin/modprobe
  chmod +x /usr/local/sbin/modprobe`;

/** Until a static pod or a unit has logged this. */
export function awaitLog(host: Host, pattern: string) {
  const search = `{ cat /var/log/containers/*; journalctl -q -o cat -n 300; } 2>/dev/null | grep -cE '${pattern}' || true`;
  return waitFor(`${host.name} to log ${pattern}`, async () => Number(await host.run(search)) > 0, { pause: 1000 });
}

/** At a boot, a kubelet may start before its runtime, and end once. */
export function awaitKubelets(...hosts: Host[]) {
  const answers = (host: Host) => host.run(": </dev/tcp/127.0.0.1/10248");
  return Promise.all(hosts.map((host) => waitFor(`the kubelet of ${host.name}`, () => answers(host))));
}

/** Copies the line for `kubemend:putBack` from what a command has printed into the stack. */
export function acceptPutBack(operator: Operator, result: { output: string }) {
  const line = /kubemend:putBack: (\S+)/;
  expect(result.output).toMatch(line);
  operator.edit((config) => (config["kubemend:putBack"] = line.exec(result.output)![1]));
}

/** The faults that `status` names as causes, each as `Reason node`. */
export async function expectCauses(operator: Operator, causes: string[], ...fragments: (string | RegExp)[]) {
  const result = await operator.try.kubemend("status", "--json");
  const { faults } = JSON.parse(result.output.slice(result.output.indexOf("{")));
  const named = faults
    .filter(({ explainedBy }) => !explainedBy)
    .map(({ reason, node }) => `${reason} ${node ?? ""}`.trim());
  expect.soft([...new Set(named)].sort(), result.output).toEqual(causes.toSorted());
  expectSaid(result, ...fragments);
}
