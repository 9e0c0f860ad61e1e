import { isDeepStrictEqual } from "node:util";
import { clusterTime } from "../../analyze/clocks.ts";
import { describeEdit } from "../../analyze/files/describe.ts";
import { changesFor, daysLeft, registryCopies } from "../../analyze/files/file-changes.ts";
import { redirectsEndpoint } from "../../analyze/files/hosts.ts";
import { type Place, placesOf, readersOf, stoppedServices } from "../../analyze/files/managed-files.ts";
import { present, uniqueBy } from "../../collections.ts";
import { lifecycleOf } from "../../distros/lifecycles.ts";
import { applyTextChanges, type Change } from "../../formats/change.ts";
import { nodeObject, type Situation } from "../../model/cluster-state.ts";
import { type ComponentName, COMPONENTS, type Part, partOf, type Service, serviceOf } from "../../model/component.ts";
import type { FileEdit } from "../../model/edits.ts";
import { componentsOf, type HostFacts } from "../../model/host.ts";
import { ownerOf } from "../../model/resources.ts";
import { listOf } from "../../problem.ts";
import { type NodeSpec, runsKubelet } from "../../spec/spec.ts";
import { isLeaderless } from "../findings.ts";
import type { Line, Step, StepOf } from "../step.ts";

interface Work {
  readonly part: Part;
  readonly edits: readonly FileEdit[];
  readonly restart: readonly Service[];
}

const SET_ASIDE: readonly Change[] = [{ kind: "set-aside" }];

/** Whether a component has to start again though none of its files changes, and however well it works. */
function isOwedRestart({ course, recorded }: Situation, host: HostFacts, name: ComponentName): boolean {
  if (host.progress.restart.includes(name)) return true;
  // Whatever watched the old data would not notice that it was replaced.
  if (course.refound || recorded.restores.some(({ finished }) => !finished)) return true;
  return partOf(name) === "control-plane" && course.retiring.some((node) => node.name === host.name);
}

/** A server that could not be asked never gets here: the plan has been refused. */
function isDown(situation: Situation, host: HostFacts, name: ComponentName): boolean {
  const { facts } = situation;
  if (name === "etcd") return !facts.members[host.name]?.serving;
  if (name === "kube-apiserver") return !facts.apiServers.includes(host.name);
  if (host.startedAt[name] === undefined) return true;
  if (name === "kubelet") return facts.api !== undefined && !nodeObject(situation, host.name)?.ready;
  return !facts.apiServers.includes(host.name) || isLeaderless(facts, name);
}

function mustRestart(situation: Situation, host: HostFacts, name: ComponentName, down: boolean): boolean {
  return lifecycleOf(situation).mustRestart(situation, host, name, down || isOwedRestart(situation, host, name));
}

/** Plans the visits to the hosts. A host may be visited twice, and the second visit does only what is left. */
export class Visits {
  readonly #situation: Situation;
  readonly #done = new Map<string, readonly Change[]>();
  readonly #places = new Map<HostFacts, readonly Place[]>();
  readonly #visited = new Set<string>();

  constructor(situation: Situation) {
    this.#situation = situation;
  }

  #work(node: NodeSpec, host: HostFacts, part: Part, rosters: boolean): Work {
    const situation = this.#situation;
    const first = !this.#visited.has(`${node.name} ${part}`);
    const places = this.#places.get(host) ?? placesOf(host, situation.distro, situation.ledger.cluster);
    this.#places.set(host, places);
    const changed = places
      .filter((place) => place.part === part)
      .map((place) => {
        const done = this.#done.get(`${node.name} ${place.path}`) ?? [];
        const all = changesFor({ situation, node, host, path: place.path, rosters });
        return { ...place, changes: all.filter((change) => !done.some((one) => isDeepStrictEqual(one, change))) };
      })
      .filter(({ changes }) => changes.length > 0);
    const copies = places.flatMap((place) =>
      first && place.part === part ? registryCopies({ situation, node, host, path: place.path, rosters }) : [],
    );
    const strays = host.strays.filter(({ pod }) => {
      const component = COMPONENTS.find((name) => name === pod);
      return first && (component ? partOf(component) : "host") === part;
    });
    const expired = (path: string): boolean =>
      host.certificates.some((one) => one.path === path && daysLeft(one, clusterTime(situation.facts)) < 0);
    const pair = situation.distro.kubeletServingPair.filter((path) => path in host.files);
    const spent = first && part === "kubelet" && pair.some(expired) ? pair : [];
    // etcd reads its certificates at every handshake, so new ones alone cost no restart.
    const read = changed.filter(({ changes }) => part !== "etcd" || changes.some(({ kind }) => kind !== "sign"));
    const stuck = componentsOf(host).filter(
      ({ name }) =>
        partOf(name) === part &&
        (strays.some(({ pod }) => pod === name) ||
          spent.length > 0 ||
          (first && mustRestart(situation, host, name, isDown(situation, host, name)))),
    );
    const interrupted = places
      .flatMap((place) => (first && place.part === part ? place.readers : []))
      .filter(({ name }) => host.progress.restart.includes(name));
    const redialling = changed.some((edit) => redirectsEndpoint(situation, host, edit))
      ? [host.components.kubelet]
      : [];
    const services = [
      ...read.flatMap((place) =>
        readersOf(host, place, applyTextChanges(host.files[place.path]?.content ?? "", place.changes)),
      ),
      ...[...stuck, ...present(redialling)].map(serviceOf),
      ...interrupted,
      ...(first && part === "host" && runsKubelet(node) ? stoppedServices(host, situation.distro) : []),
    ];
    return {
      part,
      edits: [
        ...changed.map(({ path, changes }) => ({ path, changes })),
        ...copies,
        ...[...strays.map(({ path }) => path), ...spent].map((path) => ({ path, changes: SET_ASIDE })),
      ],
      restart: uniqueBy(services, ({ name }) => name),
    };
  }

  restartsEtcd(node: NodeSpec, host: HostFacts): boolean {
    return this.#work(node, host, "etcd", true).restart.length > 0;
  }

  /** One step that brings these parts of a host up to date, or none if they are. */
  visit(
    node: NodeSpec,
    host: HostFacts,
    parts: readonly Part[],
    options: { rosters: boolean; serving?: boolean },
  ): Step[] {
    const wanted = parts.filter(
      (part) => part === "host" || (part === "kubelet" ? runsKubelet(node) : node.roles.includes(part)),
    );
    const work = wanted.map((part) => this.#work(node, host, part, options.rosters));
    for (const part of wanted) this.#visited.add(`${node.name} ${part}`);
    for (const { path, changes } of work.flatMap(({ edits }) => edits)) {
      this.#done.set(`${node.name} ${path}`, [...(this.#done.get(`${node.name} ${path}`) ?? []), ...changes]);
    }
    const unchanged = work.filter(({ edits }) => edits.length === 0).flatMap(({ restart }) => restart);
    const ifStillDown = (["etcd", "kube-apiserver"] as const).filter(
      (server) => unchanged.some(({ name }) => name === server) && !mustRestart(this.#situation, host, server, false),
    );
    return editStep(node, host, work, { guardQuorum: options.serving ?? false, ifStillDown });
  }
}

function linesOf(node: NodeSpec, host: HostFacts, { part, edits, restart }: Work): Line[] {
  const names = listOf(restart.map(({ name }) => name));
  const verb = restart.every(({ reloads }) => reloads) ? "reload" : "restart";
  const files = edits.length === 1 ? "1 file" : `${edits.length} files`;
  const heading = [edits.length > 0 && `change ${files}`, names && `${verb} ${names}`].filter(Boolean).join(", then ");
  const texts = heading ? [heading, ...edits.map((edit) => `  ${describeEdit(host, edit)}`)] : [];
  return texts.map((text) => ({ resource: ownerOf(node, part), text }));
}

function editStep(
  node: NodeSpec,
  host: HostFacts,
  work: readonly Work[],
  { guardQuorum, ifStillDown }: Pick<StepOf<"edit">, "guardQuorum" | "ifStillDown">,
): Step[] {
  const edits = work.flatMap((one) => one.edits);
  const restart = work.flatMap((one) => one.restart);
  if (edits.length + restart.length === 0) return [];
  const restarts = (name: string): boolean => restart.some((service) => service.name === name);
  const { etcd, "kube-apiserver": apiServer } = host.components;
  // The kubelet reports a new pod to its own API server first, which hangs for 35 s without that etcd.
  const also =
    restarts("etcd") && !etcd?.unit && apiServer && !restarts("kube-apiserver") ? [serviceOf(apiServer)] : [];
  const all = { part: "host" as const, edits, restart: [...restart, ...also] };
  return [
    {
      kind: "edit",
      node: node.name,
      edits,
      restart: all.restart,
      disable: [],
      guardQuorum: guardQuorum && restarts("etcd"),
      ifStillDown,
      title: `${node.name}: ${linesOf(node, host, all)[0]?.text}`,
      lines: work.flatMap((one) =>
        linesOf(node, host, one.part === "etcd" ? { ...one, restart: [...one.restart, ...also] } : one),
      ),
    },
  ];
}
