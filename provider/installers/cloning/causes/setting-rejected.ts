import { ownError, works } from "../../../analyze/chain.ts";
import { isMistyped } from "../../../analyze/files/issuing.ts";
import { lostFiles } from "../../../analyze/host/needed-files.ts";
import { present } from "../../../collections.ts";
import {
  keptComponents,
  leftToOperator,
  partsOn,
  restorable,
  toRestartIfDown,
  toRestoreHost,
} from "../../../diagnose/detecting.ts";
import type { Cause, Detection, Intent } from "../../../diagnose/finding.ts";
import { rejectedFlag } from "../../../formats/log-errors.ts";
import type { ClusterState } from "../../../model/cluster-state.ts";
import { type Component, partOf } from "../../../model/component.ts";
import type { NodeWithHost } from "../../../model/host.ts";
import { restoreFiles } from "../../../operations/files/restore-files.ts";
import { step } from "../../../operations/operation.ts";
import { offering } from "../../../problem.ts";
import { difference, mends, offencesIn, versionsOf, withoutFlag } from "../rejected-lines.ts";

interface Rejection extends Pick<Detection, "evidence" | "breaks" | "details"> {
  readonly node: string;
  readonly found: string;
  /** What the stack has to say, and what is wanted then. */
  readonly offer?: { readonly consent: string; readonly wants: readonly Intent[] };
}

function rejectionOn(cluster: ClusterState, target: NodeWithHost, component: Component): Rejection[] {
  const {
    node: { name: node },
    host,
  } = target;
  const { name } = component;
  const error = works(cluster.observed, { node, link: name })
    ? undefined
    : ownError(cluster.observed.chains?.[node]?.traces, name);
  const lost = [...lostFiles(host), ...(host.putBack ?? [])].filter(
    (one) => one.component === name || error?.includes(one.path),
  );
  if (!error || (!rejectedFlag(error) && lost.some(({ path }) => !isMistyped(cluster, host, path)))) return [];
  // The kubelet turns to that file only when its own credentials are of no use, so the line is not at fault.
  if (error.includes("unable to load bootstrap kubeconfig")) return [];
  const candidates = offencesIn(host, component, error).map((offence) => {
    const versions = versionsOf(cluster, target, component, offence.path).filter((version) =>
      mends(version, offence, error),
    );
    return { offence, version: versions[0] ?? withoutFlag(host, name, error, offence, versions) };
  });
  const { offence, version } =
    candidates.find((one) => one.version) ?? candidates.find((one) => one.offence.isPlain) ?? {};
  if (!offence) return [];
  const { path, number } = offence;
  const found = `${name} does not start with line ${number} of ${path}: ${error}.`;
  const seen = { evidence: [{ node, source: `${name}'s log`, saw: error }], breaks: partsOn(node, [name]) };
  if (!version) return [{ node, found, ...seen }];
  const purpose = version.label ? `put ${path} back from ${version.label}` : `take that flag out of ${path}`;
  const details = [`The difference, to ${purpose}:`, ...difference(version)];
  // With the file's hash in it, the consent does not pass to a later edit.
  const consent = `${node}/${name}/${host.files[path]?.hash.slice(0, 8)}`;
  const putting = step(cluster, restoreFiles, { node, part: partOf(name), purpose, details: [], ...version.how });
  const leaving: Intent = { want: "leaveOut", node, paths: version.how.copy ? [path] : [] };
  return [
    {
      node,
      found,
      ...seen,
      details,
      offer: { consent, wants: [toRestoreHost(putting), leaving, toRestartIfDown(node, name)] },
    },
  ];
}

/** The owner may have meant the edit, so it is undone only once the stack says so. */
export const settingRejected: Cause = {
  reason: "SettingRejected",
  manual: {
    sees: "a flag or a mount keeps a component from starting",
    does: "shows the line and the difference; [puts it back](rejected-setting.md) once the stack says so",
  },
  detect(cluster) {
    const found = restorable(cluster).flatMap((target) =>
      keptComponents(cluster, target).flatMap((name) =>
        present([target.host.components[name]]).flatMap((one) => rejectionOn(cluster, target, one)),
      ),
    );
    const given = cluster.spec.putBack?.split(/[\s,]+/) ?? [];
    const value = found.flatMap(({ offer }) => offer?.consent ?? []).join();
    return found.map(({ node, found, offer, ...seen }) => {
      const { remedy, setting } = offer
        ? offering("Correct it or, to have the difference undone", "putBack", value, Boolean(cluster.spec.putBack))
        : {
            remedy: "Correct that line. No earlier version and no sibling shows how it should be.",
            setting: undefined,
          };
      return {
        ...leftToOperator(node, found, remedy, setting),
        ...seen,
        ...(offer && given.includes(offer.consent) && { wants: offer.wants }),
      };
    });
  },
};
