import { isIPv6 } from "node:net";
import { mapOf, movesAwaiting } from "../../analyze/addresses/moves.ts";
import { cloningFor, templateOf } from "../../analyze/source-node.ts";
import { addressesIn, hostOf, isHostAddress } from "../../formats/address.ts";
import { nodeObject, type Situation } from "../../model/cluster-state.ts";
import type { FileEdit } from "../../model/edits.ts";
import type { HostFacts, Site } from "../../model/host.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { configOf, fileFor, settingOf, unitFor } from "./config.ts";
import type { Setup } from "./configure.ts";
import { passwordOf, sharedFiles, sharedSettings, tokenFor } from "./inherit.ts";
import { TOKEN } from "./paths.ts";
import { followed, serverOf } from "./registration.ts";

export function settingEdits(host: HostFacts, settings: Readonly<Record<string, string>>): FileEdit[] {
  const byFile = Map.groupBy(Object.entries(settings), ([name]) => fileFor(host, name));
  return [...byFile].map(([path, own]) => ({
    path,
    changes: own.map(([name, value]) => ({ kind: "setting", name, value })),
  }));
}

/** The declared address, or a public one in front of it. */
function isOwn({ addresses }: Situation, node: NodeSpec, address: string): boolean {
  return [node.address, ...(addresses.advertised[node.name] ?? [])].includes(address);
}

/** Left alone, RKE2 takes the address of the default route. With two address families, it must find the other itself. */
export function pinnedAddress(situation: Situation, { node, host }: Site): Record<string, string> {
  const isDual = Object.values(situation.facts.hosts).some((one) => settingOf(one, "cluster-cidr").includes(","));
  const pinned = addressesIn(followed(situation, host, "node-ip"));
  if (pinned.length > 0 ? pinned.some((one) => isOwn(situation, node, one)) : isDual) return {};
  const otherFamily = pinned.filter((address) => isIPv6(address) !== isIPv6(node.address));
  return { "node-ip": [node.address, ...otherFamily].join() };
}

/** Whether RKE2 last ran with another address than the declared one, or may have. */
export function isMisplaced(situation: Situation, { node, host }: Site): boolean {
  const reported = nodeObject(situation, node.name)?.addresses ?? [];
  // It is loopback after a reset, and where RKE2's file for etcd is missing.
  const advertised = hostOf(host.components.etcd?.flags["initial-advertise-peer-urls"] ?? "");
  return (
    Object.values(mapOf(movesAwaiting(situation.ledger, node.name))).includes(node.address) ||
    (reported.length > 0 && !reported.some((one) => isOwn(situation, node, one))) ||
    (settingOf(host, "node-ip") !== "" && "node-ip" in pinnedAddress(situation, { node, host })) ||
    (isHostAddress(advertised) && !isOwn(situation, node, advertised))
  );
}

export function templateFor(situation: Situation, node: NodeSpec): HostFacts | undefined {
  return cloningFor(situation, node, "kube-apiserver")?.template;
}

function hasToken({ node, host }: Site, template: HostFacts): boolean {
  const accepted = [tokenFor(template, "rke2-server"), tokenFor(template, unitFor(node))].map(passwordOf);
  return settingOf(host, "token-file") !== "" || accepted.includes(passwordOf(settingOf(host, "token")));
}

/** A host that was set up before keeps its files. A blank one gets what a server has and it lacks. */
export function planSetup(situation: Situation, site: Site, server: string): Setup {
  const { node, host } = site;
  const cloning = cloningFor(situation, node, "kube-apiserver");
  const source = host.components.kubelet ? undefined : cloning?.template;
  const edits = settingEdits(host, {
    ...(server !== serverOf(situation, host) && { server }),
    ...(source && (settingOf(host, "node-name") || host.hostname) !== node.name && { "node-name": node.name }),
    ...((source ?? isMisplaced(situation, site)) && pinnedAddress(situation, site)),
  });
  const own = configOf(host);
  const settings = Object.keys(source ? sharedSettings(source, unitFor(node)) : {}).filter((name) => !(name in own));
  const files = source ? sharedFiles(source, unitFor(node)).filter((path) => path in source.files) : [];
  const needsToken = server !== "" || !(TOKEN in host.files);
  return {
    edits,
    template: cloning && templateOf(cloning),
    token: cloning !== undefined && needsToken && !hasToken(site, cloning.template),
    settings,
    files: files.filter((path) => !(path in host.files)),
  };
}
