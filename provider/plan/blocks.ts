import { mapOf, openMoves } from "../analyze/addresses/moves.ts";
import { dependents, isAmong, works } from "../analyze/chain.ts";
import { openNodeChanges } from "../analyze/nodes.ts";
import { hasQuorum } from "../analyze/quorum.ts";
import { present, unique } from "../collections.ts";
import type { Finding } from "../diagnose/finding.ts";
import type { Part } from "../model/chain.ts";
import { type ClusterState, nodesOf } from "../model/cluster-state.ts";
import { type ComponentName, COMPONENTS } from "../model/component.ts";
import type { Problem } from "../problem.ts";
import { withRole } from "../spec/spec.ts";

const NEEDED_TO_JOIN: readonly ComponentName[] = ["kubelet", "etcd", "kube-apiserver"];

interface Block {
  readonly problem: Problem;
  readonly breaks: readonly Part[];
  readonly isFault: boolean;
  readonly mayPass?: boolean;
}

/** What is left to a person, and so must not be touched or waited for. */
export class Blocks {
  readonly #cluster: ClusterState;
  readonly #blocks: readonly Block[];
  readonly #inTheWay = new Set<Block>();

  constructor(cluster: ClusterState, findings: readonly Finding[]) {
    this.#cluster = cluster;
    this.#blocks = findings.flatMap(({ wants, breaks = [], kind = "fault" }) =>
      wants.flatMap((intent) =>
        intent.want === "operator"
          ? { problem: intent.problem, breaks, isFault: kind === "fault", mayPass: intent.mayPass }
          : [],
      ),
    );
  }

  #covering(node: string, service: string): Block[] {
    const link = COMPONENTS.find((name) => name === service) ?? "host";
    return this.#blocks.filter(({ breaks }) => isAmong(this.#cluster.observed, breaks, { node, link }));
  }

  has(node: string, service: string): boolean {
    return this.#covering(node, service).length > 0;
  }

  /** As `has`, for a change that is then left undone. */
  withholds(node: string, service: string): boolean {
    const covering = this.#covering(node, service);
    for (const block of covering) this.#inTheWay.add(block);
    return covering.length > 0;
  }

  #works({ node, link }: Part): boolean {
    const { observed } = this.#cluster;
    return works(observed, { node, link }) && !(link === "etcd" && observed.members[node]?.alarms.includes("CORRUPT"));
  }

  /** It does not work, and no step will change that. */
  staysDown(node: string, link: ComponentName): boolean {
    return this.has(node, link) && !this.#works({ node, link });
  }

  #isDown({ breaks }: Block): boolean {
    const { hosts } = this.#cluster.observed;
    return breaks.some(({ node, link }) =>
      present([hosts[node]])
        .flatMap((host) => dependents(host, link))
        .some((name) => !this.#works({ node, link: name })),
    );
  }

  /** Whether all that needs etcd, the API or a change of members has to wait. Only hosts are then restored. */
  get haltsRepair(): boolean {
    const { spec, membershipPlan, membership, ledger } = this.#cluster;
    if (this.#blocks.every(({ mayPass }) => mayPass)) return false;
    const members = nodesOf(membershipPlan.kept).map(({ name }) => name);
    const down = members.filter((name) => this.staysDown(name, "etcd"));
    const voters = membership.members.filter(({ entry }) => !entry.learner).length;
    const { joined, left } = openNodeChanges(this.#cluster);
    const changing = [...joined.map(({ name }) => name), ...present([membershipPlan.newCluster?.node.name])];
    const changesMembers = membershipPlan.joining.length + membershipPlan.leaving.length + left.length > 0;
    return (
      (down.length > 0 && (changesMembers || !hasQuorum(voters, members.length - down.length))) ||
      withRole(spec, "control-plane").every(({ name }) => this.staysDown(name, "kube-apiserver")) ||
      changing.some((name) => NEEDED_TO_JOIN.some((component) => this.withholds(name, component))) ||
      // A master that cannot follow would lose the others.
      (Object.keys(mapOf(openMoves(ledger))).length > 0 &&
        members.some((name) => !down.includes(name) && this.withholds(name, "etcd")))
    );
  }

  /** The problems that keep this run from ending well. Ask once all steps are planned. */
  get failing(): Problem[] {
    return this.#blocks
      .filter((block) => this.#inTheWay.has(block) || this.#isDown(block))
      .map(({ problem }) => problem);
  }

  /** The faults that the cluster works in spite of. */
  get borne(): Problem[] {
    const { failing } = this;
    return this.#blocks.flatMap(({ problem, isFault }) => (isFault && !failing.includes(problem) ? problem : []));
  }

  /** Those of them that the proof does not look at again. */
  get lasting(): Problem[] {
    return this.borne.filter((problem) => !this.#blocks.some((block) => block.problem === problem && block.mayPass));
  }

  get nodes(): string[] {
    return unique([...this.#inTheWay].flatMap(({ breaks }) => breaks.map(({ node }) => node)));
  }

  /** Nothing of the cluster's moves while one of its parts may not be touched. */
  withholdAll(): boolean {
    const blocking = this.#blocks.filter(({ breaks }) => breaks.length > 0);
    for (const block of blocking) this.#inTheWay.add(block);
    return blocking.length > 0;
  }
}
