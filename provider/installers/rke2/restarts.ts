// RKE2 reads its files only when it starts, and then makes everything else from them.
import { mapOf, movesAwaiting } from "../../analyze/addresses/moves.ts";
import { clusterTime } from "../../analyze/clocks.ts";
import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
import { describeEdit } from "../../analyze/files/describe.ts";
import { daysLeft, EXPIRY_WARNING_DAYS } from "../../analyze/files/file-changes.ts";
import { unique } from "../../collections.ts";
import { addressesIn, hostOf } from "../../formats/address.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import type { ComponentName } from "../../model/component.ts";
import type { FileEdit } from "../../model/edits.ts";
import type { HostFacts, Site } from "../../model/host.ts";
import { ownerOf } from "../../model/resources.ts";
import type { Step, StepOf } from "../../plan/step.ts";
import { withRole } from "../../spec/spec.ts";
import { configOf, startOf } from "./config.ts";
import { PEER_CERTIFICATE, REGISTRIES } from "./paths.ts";
import { isMisplaced, pinnedAddress, settingEdits } from "./setup.ts";

function siteOf(situation: Situation, name: string): Site | undefined {
  return reachable(situation).find(({ node }) => node.name === name);
}

/** A server that has its data does not use `server:`. An agent remembers where all the servers were. */
function usesMovedAddress(situation: Situation, { node, host }: Site): boolean {
  const moved = Object.entries(mapOf(movesAwaiting(situation.ledger, node.name))).flat();
  const { server } = configOf(host);
  const others = [...Object.entries(configOf(host)), ...Object.entries(startOf(host).environment)].filter(
    ([name]) => !["server", "RKE2_URL", "node-name", "RKE2_NODE_NAME"].includes(name),
  );
  const servers = [server, ...withRole(situation.spec, "control-plane").map(({ address }) => address)];
  const used = [others, host.files[REGISTRIES]?.content, host.components["kube-apiserver"] ? [] : servers];
  return addressesIn(JSON.stringify(used)).some((address) => moved.includes(address));
}

function hasDueCertificates({ spec, facts }: Situation, host: HostFacts): boolean {
  const now = clusterTime(facts);
  const limit = spec.renewCertificates ? EXPIRY_WARNING_DAYS : 0;
  return host.certificates.some((one) => one.path.startsWith("/var/lib/rancher/") && daysLeft(one, now) < limit);
}

export function mustRestart(situation: Situation, host: HostFacts, name: ComponentName, stuck: boolean): boolean {
  const { joining, refound } = situation.course;
  const site = siteOf(situation, host.name);
  // These start in a step of their own.
  if (!site || joining.includes(site.node) || refound?.node === site.node) return false;
  if (stuck || hasDueCertificates(situation, host)) return true;
  if (name === "etcd") return isMisplaced(situation, site);
  const follows = name === (host.components["kube-apiserver"] ? "kube-apiserver" : "kubelet");
  return follows && (isMisplaced(situation, site) || usesMovedAddress(situation, site));
}

/**
 * Without a quorum, the others dial a member's old address and expect to find it in its certificate. The pod mounts
 * that file by itself and would not see it replaced, so this comes before the start. RKE2 keeps one that lacks no name.
 */
function bridgingCertificate(situation: Situation, { node, host }: Site): FileEdit[] {
  const { course, ledger } = situation;
  const seat = course.kept.find((one) => one.node === node);
  const peer = host.certificates.find(({ path }) => path === PEER_CERTIFICATE);
  if (!seat || !peer || course.quorum || course.kept.length < 2 || !hasStaleUrl(situation, seat)) return [];
  const map = mapOf(movesAwaiting(ledger, node.name));
  const moved = peer.names.map((name) => map[name] ?? name);
  const names = unique([...peer.names, ...moved, node.address, ...seat.member.peerUrls.map(hostOf)]);
  return [{ path: peer.path, changes: [{ kind: "sign", authority: peer.authority ?? "", names }] }];
}

/** Adds what a host at a new address needs to the visit that restarts it. */
export function completeVisit(situation: Situation, visit: StepOf<"edit">): Step {
  const site = siteOf(situation, visit.node);
  const part = site?.host.components.etcd ? "etcd" : "kubelet";
  if (!site || !visit.restart.some(({ name }) => name === part)) return visit;
  const added = [
    ...settingEdits(site.host, isMisplaced(situation, site) ? pinnedAddress(situation, site) : {}),
    ...bridgingCertificate(situation, site),
  ];
  const edits = [...Map.groupBy([...visit.edits, ...added], ({ path }) => path)].map(([path, own]) => ({
    ...own[0],
    path,
    changes: own.flatMap(({ changes }) => changes),
  }));
  const lines = added.map((edit) => ({
    resource: ownerOf(site.node, part),
    text: `  ${describeEdit(site.host, edit)}`,
  }));
  return { ...visit, edits, lines: [...visit.lines, ...lines] };
}
