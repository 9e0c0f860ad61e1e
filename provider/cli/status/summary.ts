import { analyze } from "../../analyze/analyze.ts";
import { newestBackup } from "../../analyze/backups/list.ts";
import { clusterTime } from "../../analyze/clocks.ts";
import { daysLeft } from "../../analyze/files/authorities.ts";
import { isClustersOwn } from "../../analyze/files/credentials.ts";
import { withFilesPutBack } from "../../analyze/files/put-back.ts";
import { apiServerHealth, type Evidence, type Health, memberHealth, nodeHealth } from "../../analyze/health.ts";
import type { Unchecked } from "../../analyze/workloads/verdict.ts";
import { describeFaults, faultsAmong } from "../../diagnose/finding.ts";
import type { Risk } from "../../diagnose/risks/risk.ts";
import type { Role } from "../../formats/roles.ts";
import { type Member, nodeObject } from "../../model/cluster-state.ts";
import type { NewestBackup } from "../../model/newest-backup.ts";
import type { Observed } from "../../model/observed.ts";
import { healthOf } from "../../plan/result.ts";
import type { Problem } from "../../problem.ts";
import { type NodeSpec, runsKubelet } from "../../spec/spec.ts";
import type { Reading } from "../read-plan.ts";

// `kubemend status --json` prints these types, so a field may be added but not changed.

export interface Expiry {
  readonly path: string;
  readonly expires: string;
  readonly daysLeft: number;
}

export interface NodeSummary {
  readonly name: string;
  readonly address: string | null;
  readonly roles: readonly Role[];
  readonly absent: boolean;
  readonly ssh: "ok" | "refused" | "no answer";
  readonly etcd: "leader" | "follower" | "down" | "none" | "unknown" | null;
  readonly api: "ready" | "down" | "unknown" | null;
  readonly node: "Ready" | "NotReady" | "none" | "unknown" | null;
  /** The first to expire comes first. */
  readonly certificates: readonly Expiry[];
  readonly authorities: readonly Expiry[];
}

export interface MemberSummary {
  readonly id: string;
  readonly name: string;
  readonly node: string | null;
  readonly peerUrls: readonly string[];
  readonly state: "leader" | "follower" | "learner" | "down" | "lost" | "unknown";
}

export interface Summary {
  readonly healthy: boolean;
  readonly endpoint: string | null;
  /** The node of etcd's leader. */
  readonly leader: string | null;
  readonly nodes: readonly NodeSummary[];
  readonly members: readonly MemberSummary[];
  readonly newestBackup: NewestBackup | null;
  readonly findings: readonly string[];
  /** The same faults, one for each node, with a stable reason. */
  readonly faults: readonly {
    readonly reason: string;
    readonly node: string | null;
    readonly message: string;
    readonly evidence: readonly Evidence[];
    readonly remedy: string;
    /** For a symptom, the reason of its cause. */
    readonly explainedBy: string | null;
  }[];
  readonly risks: readonly Risk[];
  readonly unchecked: readonly Unchecked[];
  readonly warnings: readonly Problem[];
  readonly refusals: readonly Problem[];
  readonly holds: readonly Problem[];
  readonly caveat: string | null;
}

function expiries(files: readonly { path: string; notAfter: number }[], now: number): Expiry[] {
  return files
    .toSorted((left, right) => left.notAfter - right.notAfter)
    .map((file) => ({
      path: file.path,
      expires: new Date(file.notAfter).toISOString(),
      daysLeft: daysLeft(file, now),
    }));
}

function rank({ members }: Observed, name: string): "leader" | "follower" {
  return members[name]?.status?.leader ? "leader" : "follower";
}

function summariseNode(node: NodeSpec, observed: Observed): NodeSummary {
  const { name, roles, absent } = node;
  const host = observed.hosts[name];
  const named = <State>({ state }: Health, healthy: State, unhealthy: State, missing: State): State | "unknown" =>
    ({ healthy, unhealthy, absent: missing, unknown: "unknown" as const })[state];
  return {
    name,
    address: node.address || null,
    roles,
    absent,
    ssh: host ? "ok" : observed.noAccess[name]?.silent === false ? "refused" : "no answer",
    etcd: roles.includes("etcd") ? named(memberHealth(observed, name), rank(observed, name), "down", "none") : null,
    api: roles.includes("control-plane") ? named(apiServerHealth(observed, name), "ready", "down", "down") : null,
    node:
      runsKubelet(node) || nodeObject({ observed }, name)
        ? named(nodeHealth(observed, name), "Ready", "NotReady", "none")
        : null,
    certificates: expiries(
      host?.certificates.filter((one) => isClustersOwn(host, one, node.login.user)) ?? [],
      clusterTime(observed),
    ),
    authorities: expiries(host?.authorities ?? [], clusterTime(observed)),
  };
}

function summariseMember(
  { entry: { id, name, peerUrls, learner }, node, state }: Member,
  observed: Observed,
): MemberSummary {
  const states = {
    healthy: rank(observed, node?.name ?? ""),
    unhealthy: "down",
    dataLost: "lost",
    unreachable: "unknown",
  } as const;
  // Of a member without a node in the stack, no host was asked.
  const isKnown = node && !observed.members[node.name]?.unknown;
  return {
    id,
    name,
    node: node?.name ?? null,
    peerUrls,
    state: learner ? "learner" : states[isKnown ? state : "unreachable"],
  };
}

export function summarise({ spec, observed, plan }: Reading): Summary {
  const { risks, unchecked, warnings, refusals, holds } = plan;
  const findings = describeFaults(plan.findings);
  const cluster = analyze(spec, withFilesPutBack(spec, observed));
  const members = cluster.membership.members.map((member) => summariseMember(member, observed));
  return {
    healthy: healthOf(plan) === "healthy",
    endpoint: plan.endpoint ?? null,
    leader: members.find(({ state }) => state === "leader")?.node ?? null,
    nodes: spec.nodes.map((node) => summariseNode(node, { ...observed, api: cluster.observed.api })),
    members,
    newestBackup: newestBackup(spec, observed, observed.now) ?? null,
    findings,
    faults: faultsAmong(plan.findings).map(({ reason, node = null, message, evidence, remedy, explainedBy }) => ({
      reason,
      node,
      message,
      evidence,
      remedy,
      explainedBy: explainedBy?.reason ?? null,
    })),
    risks,
    unchecked,
    warnings,
    refusals,
    holds,
    caveat: plan.caveat ?? null,
  };
}
