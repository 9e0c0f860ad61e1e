import { splitHostPort } from "../../formats/address.ts";
import { type Script, sh } from "../../formats/shell.ts";
import type { ResourceId } from "../../model/resources.ts";
import { HELD_FOLDER } from "../../observe/network.ts";
import { listOf } from "../../problem.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { DEFINE_DIAL } from "../../scripts/dial.ts";
import { always, never, none, type Operation, under } from "../operation.ts";
import { toChange } from "../permission.ts";
import type { Run } from "../run.ts";
import { ensure, waitFor } from "../support/wait.ts";

export interface HoldVips {
  readonly nodes: readonly string[];
  readonly addresses: readonly string[];
  readonly stopKeepalived: boolean;
}

export interface ReleaseVips {
  readonly nodes: readonly string[];
  /** The addresses that are given up. Any other goes back to keepalived. */
  readonly retired: readonly string[];
  readonly owner: ResourceId;
  readonly purpose: string;
}

export interface AwaitEndpoint {
  readonly node: string;
  readonly endpoint: string;
}

// A held address is on the loopback interface too. The host then answers for it, and keeps its connections,
// whatever keepalived or a network manager does to the real interface. Each has a note: `ADDRESS/PREFIX DEVICE`.
const NOTES = `${HELD_FOLDER}/addresses`;
const STOPPED = `${HELD_FOLDER}/keepalived-stopped`;

const forEachHeld = (body: Script): Script =>
  sh`[ ! -e ${NOTES} ] || while read -r held device; do ${body}; done <${NOTES}`;

/** Only on its real interface does an address answer IPv6 neighbour discovery, or strict ARP. */
export const RESTORE_HELD = forEachHeld(
  sh`case $held in *:*) at_once=nodad;; *) at_once=;; esac; ip addr add "$held" dev "$device" $at_once 2>/dev/null || true`,
);

export const UNPIN = sh`${forEachHeld(sh`ip addr flush dev lo to "\${held%/*}"`)}; rm -f ${NOTES}`;

const onRealInterface = (address: string): Script => sh`ip -o addr show to ${address} | grep -v '^[0-9]*: lo '`;

export function hold(addresses: readonly string[], stopKeepalived: boolean): Script {
  const pin = (address: string): Script => sh`
    set -- $(${onRealInterface(address)})
    if [ $# -gt 0 ] && [ -z "$(ip -o addr show dev lo to ${address})" ]; then
      mkdir -p ${HELD_FOLDER}; echo "$4 $2" >>${NOTES}; ip addr add ${address} dev lo
    fi`;
  const stop = sh`
    if systemctl -q is-active keepalived; then mkdir -p ${HELD_FOLDER}; touch ${STOPPED}; systemctl stop keepalived; fi`;
  return sh`${[CHANGE_LOCK, ...addresses.map(pin), ...(stopKeepalived ? [stop] : [])]}`;
}

/** The hosts that hold an address, and the others. */
async function splitByHolding(run: Run, nodes: readonly string[]): Promise<[string[], string[], string[]]> {
  const notes = await run.pool.runOn(nodes, sh`cat ${NOTES} 2>/dev/null || true`);
  const held = notes.join("").match(/^[^/\n]+/gm) ?? [];
  return [nodes.filter((_, index) => notes[index]), nodes.filter((_, index) => !notes[index]), held];
}

export function awaitHolder(run: Run, nodes: readonly string[], address: string): Promise<void> {
  return waitFor(run, { for: `keepalived to bring up ${address}`, seconds: 60 }, async () =>
    ensure((await run.pool.runOn(nodes, sh`${onRealInterface(address)} || true`)).some(Boolean), "no host has it"),
  );
}

export const holdVips: Operation<HoldVips> = {
  name: "hold-vips",
  describe: ({ addresses, stopKeepalived }) =>
    under(
      "ClusterHealth",
      `keep ${listOf(addresses)} on its present host${stopKeepalived ? ", with no failover" : ""}`,
    ),
  permissions: ({ nodes, addresses, stopKeepalived }) =>
    nodes.map((node) => toChange(`hold ${addresses.join(", ")} on ${node}`, { node, hold: addresses, stopKeepalived })),
  needsBackup: always,
  downtime: none,
  files: none,
  async run(run, { nodes, addresses, stopKeepalived }) {
    await run.pool.runOn(nodes, hold(addresses, false));
    if (!stopKeepalived) return;
    // The holders last, so that nobody is left to take over.
    const [holders, others] = await splitByHolding(run, nodes);
    await run.pool.runOn(others, hold([], true));
    await run.pool.runOn(holders, sh`${[hold([], true), RESTORE_HELD]}`);
  },
};

export const releaseVips: Operation<ReleaseVips> = {
  name: "release-vips",
  describe: ({ owner, purpose }) => under(owner, purpose),
  permissions: ({ nodes, retired }) =>
    nodes.map((node) => toChange(`release the held addresses on ${node}`, { node, release: retired })),
  needsBackup: always,
  downtime: none,
  files: none,
  async run(run, { nodes, retired }) {
    const [holders, others, held] = await splitByHolding(run, nodes);
    const start = sh`[ ! -e ${STOPPED} ] || systemctl start keepalived`;
    const forget = sh`rm -rf ${HELD_FOLDER}`;
    const isOurs = sh`[ -e ${STOPPED} ] || printf '%s\n' ${retired} | grep -qxF -e "\${held%/*}"`;
    const letGo = forEachHeld(sh`if ${isOurs}; then ip addr del "$held" dev "$device" 2>/dev/null || true; fi`);
    // The holders first, so that each address stays where it is.
    await run.pool.runOn(holders, sh`${[CHANGE_LOCK, letGo, start]}`);
    for (const address of held.filter((one) => !retired.includes(one))) await awaitHolder(run, nodes, address);
    await run.pool.runOn(holders, sh`${[CHANGE_LOCK, UNPIN, forget]}`);
    await run.pool.runOn(others, sh`${[CHANGE_LOCK, start, forget]}`);
  },
};

export const awaitEndpoint: Operation<AwaitEndpoint> = {
  name: "await-endpoint",
  describe: ({ node, endpoint }) => ({
    ...under("ClusterHealth", `wait until it reaches ${endpoint}`),
    title: `${node}: wait until it reaches ${endpoint}`,
  }),
  permissions: none,
  needsBackup: never,
  downtime: none,
  files: none,
  async run(run, { node, endpoint }) {
    const { host = "", port = 0 } = splitHostPort(endpoint) ?? {};
    await waitFor(run, { for: `the endpoint ${endpoint}`, seconds: 60 }, () =>
      run.pool.connection(node).run(sh`${DEFINE_DIAL}; dial ${host} ${port} >&2`),
    );
    await run.pool.runOn(run.trusted, RESTORE_HELD);
    run.say(`  the endpoint ${endpoint} is up`);
  },
};
