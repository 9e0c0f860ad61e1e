import { clusterTime } from "../../analyze/clocks.ts";
import { isOursToSign, startsLater } from "../../analyze/files/certificates.ts";
import { adminKubeconfigsOn, isNeeded } from "../../analyze/files/credentials.ts";
import { recoveryChanges, recoveryFlagsOn } from "../../analyze/files/recovery-flags.ts";
import { kubeconfigAt } from "../../analyze/host/certificates.ts";
import { present, unique } from "../../collections.ts";
import { applyTextChanges } from "../../formats/change.ts";
import { isSwitchedOn } from "../../formats/flags.ts";
import { RUNS_FOLDER } from "../../formats/ledger.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import { COMPONENTS } from "../../model/component.ts";
import { componentsOf, type HostFacts, type Site } from "../../model/host.ts";
import { listOf, type Problem } from "../../problem.ts";
import type { Step } from "../step.ts";
import { editsOf } from "./keys.ts";
import { servingRequestFindings } from "./serving-requests.ts";

const PUT_BACK = `Put it back from a backup. If an earlier run changed it, ${RUNS_FOLDER} has a copy.`;

/** The flags that name keys, certificates, and the settings without which a component does not start. */
const NEEDED_FLAG =
  /(cert|key|ca)-?file$|-client-(certificate|key)$|^(kubeconfig|config|config-file|encryption-provider-config)$/;

/** After a crash, a file may have its length and hold only zeros. */
function emptyAmong(host: HostFacts, paths: readonly string[]): string[] {
  return unique(paths).filter((path) => path in host.files && !/[^\s\0]/.test(host.files[path]?.content ?? ""));
}

function emptyComponentFiles(host: HostFacts): string[] {
  const named = componentsOf(host).flatMap(({ flags }) =>
    Object.entries(flags).flatMap(([name, path]) => (NEEDED_FLAG.test(name) ? path : [])),
  );
  const inTurn = named.flatMap((path) => {
    const { authority, certificate, key } = kubeconfigAt(host, path) ?? {};
    return present([authority?.path, certificate?.path, key?.path]);
  });
  // A kubelet's settings name the rest.
  const pems = host.components.kubelet?.files.filter((path) => /\.(crt|key|pem)$/.test(path)) ?? [];
  return emptyAmong(host, [...named, ...inTurn, ...pems]);
}

/** The empty files that no repair depends on, but that the cluster is not whole without. */
export function emptyFilesOn(host: HostFacts, { manifests }: { manifests: string }): string[] {
  const balancers = Object.keys(host.files).filter((path) => {
    const name = /^\/etc\/(haproxy|keepalived|kube-lb|l4lb)\/(?:conf\/)?\1\.(cfg|conf)$/.exec(path)?.[1];
    return name ? host.units[name]?.active : path === "/etc/kubekey/haproxy/haproxy.cfg";
  });
  const pods = COMPONENTS.map((name) => `${manifests}/${name}.yaml`);
  return emptyAmong(host, [
    ...(host.components["kube-apiserver"] ? adminKubeconfigsOn(host) : []),
    ...balancers,
    ...pods,
  ]);
}

export function describeEmpty(paths: readonly string[]): string {
  return `${listOf(paths)} ${paths.length === 1 ? "is" : "are"} empty.`;
}

function emptyFileProblems(
  situation: Situation,
  steps: readonly Step[],
  find: (host: HostFacts) => string[],
): Problem[] {
  return reachable(situation).flatMap(({ node, host }) => {
    const replaced = steps.flatMap((step) => ("node" in step && step.node === node.name ? editsOf(step) : []));
    const paths = find(host).filter((path) => !replaced.some((edit) => edit.path === path));
    return paths.length > 0 ? [{ node: node.name, found: describeEmpty(paths), remedy: PUT_BACK }] : [];
  });
}

/** A component that still runs on what it read earlier would not come back from a restart. */
export function emptyFileRefusals(situation: Situation, steps: readonly Step[]): Problem[] {
  return emptyFileProblems(situation, steps, emptyComponentFiles);
}

export function emptyFileWarnings(situation: Situation, steps: readonly Step[]): Problem[] {
  return emptyFileProblems(situation, steps, (host) => emptyFilesOn(host, situation.distro));
}

export function recoveryFlagRefusals(situation: Situation): Problem[] {
  return reachable(situation).flatMap(({ node, host }) =>
    recoveryFlagsOn(host)
      .filter(({ path, name }) =>
        isSwitchedOn(applyTextChanges(host.files[path]?.content ?? "", recoveryChanges(host, path)), name),
      )
      .map(({ path, name }) => ({
        node: node.name,
        found: `${path} gives etcd --${name} in a form that kubemend cannot take out.`,
        remedy: "Take it out by hand.",
      })),
  );
}

function hasCertificates(
  situation: Situation,
  site: Site,
  test: (one: HostFacts["certificates"][number]) => boolean,
): boolean {
  const { host } = site;
  const suspects = host.certificates.filter((one) => one.authority && test(one));
  const inUse = suspects.length > 0 ? componentsOf(host).flatMap(({ files }) => files) : [];
  return suspects.some(
    (one) => inUse.includes(one.path) && (isNeeded(host, one.path) || isOursToSign(situation, site, one)),
  );
}

/** What is wrong with the files that the cluster needs. */
export function neededFileFindings(situation: Situation): string[] {
  const sites = reachable(situation);
  const now = clusterTime(situation.facts);
  const holders = (what: string, test: (site: Site) => boolean): string[] => {
    const names = sites.filter(test).map(({ node }) => node.name);
    return names.length > 0 ? [`${listOf(names)} ${names.length === 1 ? "has" : "have"} ${what}.`] : [];
  };
  return [
    ...holders("expired certificates", (site) => hasCertificates(situation, site, ({ notAfter }) => notAfter < now)),
    ...holders("certificates that are not valid yet", (site) =>
      hasCertificates(situation, site, (one) => startsLater(situation, site, one)),
    ),
    ...servingRequestFindings(situation),
    ...sites.flatMap(({ node, host }) => {
      const empty = [...emptyComponentFiles(host), ...emptyFilesOn(host, situation.distro)];
      return [
        ...(empty.length > 0 ? [`${node.name}: ${describeEmpty(empty)}`] : []),
        ...recoveryFlagsOn(host).map(
          ({ path, name }) =>
            `${node.name}: ${path} has --${name}, with which etcd drops all other members at each start.`,
        ),
      ];
    }),
  ];
}
