import { isDeepStrictEqual } from "node:util";
import { changesFor, registryCopies } from "../analyze/files/file-changes.ts";
import { redirectsEndpoint } from "../analyze/files/hosts.ts";
import { type ManagedFile, managedFilesOn, readersOf, stoppedServices } from "../analyze/files/managed-files.ts";
import { present, remembered, unique, uniqueBy } from "../collections.ts";
import { applyTextChanges, type Change } from "../formats/change.ts";
import { type ClusterState, nodesOf } from "../model/cluster-state.ts";
import { type ComponentName, type HostPart, partOf, type Service, serviceOf } from "../model/component.ts";
import type { FileEdit } from "../model/edits.ts";
import { componentsOf, type Host, type NodeWithHost } from "../model/host.ts";
import { updateHost } from "../operations/host/update-host.ts";
import { type Step, step } from "../operations/operation.ts";
import { type NodeSpec, runsKubelet } from "../spec/spec.ts";
import { Blocks } from "./blocks.ts";
import type { Installer } from "./installer.ts";
import type { Intents } from "./intents.ts";

interface Work {
  readonly part: HostPart;
  readonly edits: readonly FileEdit[];
  readonly restart: readonly Service[];
  /** The services that restart only because they were seen to be down. */
  readonly ifStillDown: readonly string[];
  readonly unlessRunning: readonly string[];
  readonly reasons: readonly string[];
}

interface Options {
  /** Whether the lists of nodes change too. They wait until the joins are done. */
  readonly nodeLists: boolean;
  /** Its member serves, so a restart must spare the quorum. */
  readonly serving?: boolean;
  /** Files that wait for a later update. */
  readonly except?: readonly string[];
  /** Nothing is done but for these files. */
  readonly only?: readonly string[];
  /** The next step restarts these anyway. */
  readonly spared?: readonly string[];
  readonly alsoRestart?: readonly ComponentName[];
}

/** etcd reads its certificates at every handshake, so new ones alone cost no restart. */
function isReadAnew(part: HostPart, changes: readonly Change[]): boolean {
  return part === "etcd" && changes.every(({ kind }) => kind === "sign");
}

function mergeEdits(edits: readonly FileEdit[]): FileEdit[] {
  return [...Map.groupBy(edits, ({ path }) => path)].map(([path, same]) => ({
    ...same[0],
    path,
    changes: same.flatMap(({ changes }) => changes),
  }));
}

/** Merges all that is wanted of a host's files and services into one step. A later step does only what is left. */
export class HostUpdates {
  readonly #cluster: ClusterState;
  readonly #intents: Intents;
  readonly #installer: Installer;
  readonly #blocks: Blocks;
  readonly #done = new Map<string, readonly Change[]>();
  readonly #placesOn = remembered((host: Host): readonly ManagedFile[] => {
    const { distro, ledger, membershipPlan } = this.#cluster;
    const staying = [...nodesOf(membershipPlan.kept), membershipPlan.newCluster?.node];
    const etcdGoes = !staying.some((node) => node?.name === host.name);
    return managedFilesOn(host, distro, ledger.cluster, { etcdGoes });
  });
  readonly #updated = new Set<string>();
  readonly #leftOut = new Set<string>();

  constructor(cluster: ClusterState, intents: Intents, installer: Installer, blocks: Blocks) {
    this.#cluster = cluster;
    this.#intents = intents;
    this.#installer = installer;
    this.#blocks = blocks;
    for (const { node, paths } of intents.of("leaveOut")) this.leaveOut({ name: node }, paths);
  }

  /** For files that other steps see to. */
  leaveOut(node: Pick<NodeSpec, "name">, paths: readonly string[]): void {
    for (const path of paths) this.#leftOut.add(`${node.name} ${path}`);
  }

  #placesIn(host: Host, part: HostPart): ManagedFile[] {
    return this.#placesOn(host).filter((place) => place.part === part);
  }

  /** The files that have yet to follow, and who must restart for them. */
  #rewrites(
    { node, host }: NodeWithHost,
    part: HostPart,
    { nodeLists, except = [], only }: Options,
    isFirst: boolean,
  ): Pick<Work, "edits" | "restart"> {
    const cluster = this.#cluster;
    const places = this.#placesIn(host, part).filter(
      ({ path }) =>
        (only?.includes(path) ?? true) && !except.includes(path) && !this.#leftOut.has(`${node.name} ${path}`),
    );
    const changed = places
      .map((place) => {
        const done = this.#done.get(`${node.name} ${place.path}`) ?? [];
        const all = changesFor({ cluster, node, host, path: place.path, nodeLists });
        return { ...place, changes: all.filter((change) => !done.some((one) => isDeepStrictEqual(one, change))) };
      })
      .filter(({ changes }) => changes.length > 0)
      .filter(
        ({ readers }) =>
          !["host", ...readers.map(({ name }) => name)].some((name) => this.#blocks.withholds(node.name, name)),
      );
    const copies = isFirst
      ? places.flatMap(({ path }) => registryCopies({ cluster, node, host, path, nodeLists }))
      : [];
    const readers = changed
      .filter(({ changes }) => !isReadAnew(part, changes))
      .flatMap((place) =>
        readersOf(host, place, applyTextChanges(host.files[place.path]?.content ?? "", place.changes)),
      );
    const redialling = changed.some((edit) => redirectsEndpoint(cluster, host, edit)) ? [host.components.kubelet] : [];
    return {
      edits: [...changed.map(({ path, changes }) => ({ path, changes })), ...copies],
      restart: [...readers, ...present(redialling).map(serviceOf)],
    };
  }

  /** What can be restarted with this part of a host. */
  #servicesIn({ node, host }: NodeWithHost, part: HostPart): Service[] {
    const isStarted = this.#installer.startsComponents?.(this.#cluster, node);
    return [
      ...componentsOf(host).flatMap((component) =>
        partOf(component.name) === part && !isStarted ? serviceOf(component) : [],
      ),
      ...this.#placesIn(host, part).flatMap(({ readers }) => readers),
      ...(part === "host" ? stoppedServices(host, this.#cluster.distro) : []),
      ...(part === "host" ? present(this.#intents.of("restart", node.name).map((intent) => intent.as)) : []),
    ];
  }

  #work(target: NodeWithHost, part: HostPart, options: Options): Work {
    const { name: node } = target.node;
    const isFirst = !options.only && !this.#updated.has(`${node} ${part}`);
    const rewriting = this.#intents.of("rewriteFiles", node);
    const rewrites = rewriting.length > 0 ? this.#rewrites(target, part, options, isFirst) : { edits: [], restart: [] };
    const edits = isFirst
      ? this.#intents.of("edit", node).filter((intent) => intent.part === part && !this.#blocks.withholds(node, "host"))
      : [];
    const restarts = (isFirst ? this.#intents.of("restart", node) : []).filter(({ service, ifStillDown }) =>
      ifStillDown ? !this.#blocks.has(node, service) : !this.#blocks.withholds(node, service),
    );
    const names: string[] = [...restarts.map(({ service }) => service), ...(options.alsoRestart ?? [])];
    const services = names.length > 0 ? this.#servicesIn(target, part).filter(({ name }) => names.includes(name)) : [];
    const due = restarts.filter(({ service }) => services.some(({ name }) => name === service));
    const certain = [
      ...due.flatMap(({ service, ifStillDown }) => (ifStillDown ? [] : service)),
      ...(options.alsoRestart ?? []),
    ];
    const all = mergeEdits([...rewrites.edits, ...edits.map(({ edit }) => edit)]);
    const isGuess = (name: string): boolean =>
      !certain.includes(name) && due.every((one) => one.service !== name || one.unlessRunning);
    const mayBeSpared = all.every(({ changes }) => isReadAnew(part, changes));
    return {
      part,
      edits: all,
      restart: uniqueBy([...rewrites.restart, ...services], ({ name }) => name).filter(
        ({ name }) => !this.#blocks.has(node, name) && !options.spared?.includes(name),
      ),
      ifStillDown: mayBeSpared ? services.map(({ name }) => name).filter((name) => !certain.includes(name)) : [],
      unlessRunning: all.length > 0 ? [] : services.map(({ name }) => name).filter(isGuess),
      reasons: [...(rewrites.edits.length > 0 ? rewriting : []), ...edits, ...due].map(({ reason }) => reason),
    };
  }

  restartsEtcd(target: NodeWithHost): boolean {
    return this.#work(target, "etcd", { nodeLists: true }).restart.length > 0;
  }

  /** One step that brings these parts of a host up to date, or none if they are. */
  update(target: NodeWithHost, parts: readonly HostPart[], options: Options): Step[] {
    const { node, host } = target;
    const wanted = parts.filter(
      (part) => part === "host" || (part === "kubelet" ? runsKubelet(node) : node.roles.includes(part)),
    );
    const work = wanted.map((part) => this.#work(target, part, options));
    const edits = work.flatMap((one) => one.edits);
    const restart = work.flatMap((one) => one.restart);
    for (const part of options.only ? [] : wanted) this.#updated.add(`${node.name} ${part}`);
    for (const { path, changes } of edits)
      this.#done.set(`${node.name} ${path}`, [...(this.#done.get(`${node.name} ${path}`) ?? []), ...changes]);
    if (edits.length + restart.length === 0) return [];

    const restarts = (name: string): boolean => restart.some((service) => service.name === name);
    const { etcd, "kube-apiserver": apiServer } = host.components;
    // The kubelet reports a new pod to its own API server first, which hangs for 35 s without that etcd.
    const also =
      restarts("etcd") &&
      !etcd?.unit &&
      apiServer &&
      !restarts("kube-apiserver") &&
      !this.#blocks.has(node.name, "kube-apiserver")
        ? [serviceOf(apiServer)]
        : [];
    const guesses = unique(work.flatMap((one) => one.unlessRunning));
    const update = step(this.#cluster, updateHost, {
      node: node.name,
      edits,
      restart: [...restart, ...also],
      guardQuorum: Boolean(options.serving) && restarts("etcd"),
      ifStillDown: unique(work.flatMap((one) => one.ifStillDown)).filter(
        (name) => name === "etcd" || name === "kube-apiserver",
      ),
      unlessRunning: [...guesses, ...(guesses.includes("etcd") ? also.map(({ name }) => name) : [])],
      parts: work.map((one) => ({
        part: one.part,
        edits: one.edits,
        restart: [...one.restart, ...(one.part === "etcd" ? also : [])],
      })),
    });
    return [{ ...update, reasons: unique(work.flatMap(({ reasons }) => reasons)) }];
  }
}
