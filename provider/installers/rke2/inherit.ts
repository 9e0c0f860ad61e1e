import { isIPv6 } from "node:net";
import { present, unique } from "../../collections.ts";
import { addressesIn, isHostAddress, mapAddresses, sameNetwork } from "../../formats/address.ts";
import type { Settings } from "../../formats/settings.ts";
import type { Host } from "../../model/host.ts";
import type { Probe } from "../../model/probe.ts";
import type { Spec } from "../../spec/spec.ts";
import { configOf, flagOf } from "./config.ts";
import { AGENT_TOKEN, REGISTRIES, TOKEN, type Unit } from "./paths.ts";

const PERSONAL = /^(server|token|token-file|(advertise|bind)-address|node-(name|ip|label|taint|(ex|in)ternal-\w+))$/;
const PERSONAL_FLAG =
  /^(name|initial-cluster(-state)?|node-(ip|labels)|provider-id|hostname-override|register-with-taints)$/;
// Where a component listens, or says that it does. Any other address is that of a service, wherever it runs.
const OWN_ADDRESS_FLAG = /^((listen|(initial-)?advertise)-[\w-]+|([\w-]+-)?bind-address|address)$/;

// Anything else in a server's files may be a secret that no agent should hold.
const FOR_AGENTS = [
  /^(profile|selinux|protect-kernel-defaults|resolv-conf|lb-server-port|cloud-provider-(name|config))$/,
  /^(container-runtime-endpoint|snapshotter|default-runtime|nonroot-devices|(pause|runtime)-image)$/,
  /^(private-registry|airgap-extra-registry|disable-default-registry-endpoint|image-credential-provider-(bin-dir|config))$/,
  /^(kubelet-arg|kube-proxy-(arg|image|extra-(env|mount)))$/,
];

function mapArguments(settings: Settings, change: (argument: string) => string | never[]): Settings {
  return Object.fromEntries(
    Object.entries(settings).map(([name, value]) => [
      name,
      name.endsWith("-arg") ? [value].flat().flatMap(change) : value,
    ]),
  );
}

/** The settings of a server that a new node takes over. */
export function sharedSettings(server: Probe, unit: Unit): Settings {
  const shared = Object.entries(configOf(server)).filter(([name]) =>
    unit === "rke2-server" ? !PERSONAL.test(name) : FOR_AGENTS.some((names) => names.test(name)),
  );
  return mapArguments(Object.fromEntries(shared), (one) => (PERSONAL_FLAG.test(flagOf(one)) ? [] : one));
}

/** Those settings with the newcomer's own addresses. A flag for an address family that it lacks is left out. */
export function settingsFor(server: Host, unit: Unit, { nodes }: Spec, host: Host): Settings {
  const addressOf = ({ name }: Host): string | undefined => nodes.find((node) => node.name === name)?.address;
  const isDeclared = ({ address }: Host["interfaces"][number]): number => Number(address === addressOf(host));
  const own = host.interfaces.toSorted((left, right) => isDeclared(right) - isDeclared(left));
  const counterpartOf = (theirs: string): string | undefined =>
    theirs === addressOf(server)
      ? addressOf(host)
      : (
          own.find(({ address, prefix }) => sameNetwork(theirs, address, prefix)) ??
          own.find(({ address }) => isIPv6(address) === isIPv6(theirs))
        )?.address;
  return mapArguments(sharedSettings(server, unit), (argument) => {
    const held = OWN_ADDRESS_FLAG.test(flagOf(argument)) ? unique(addressesIn(argument)).filter(isHostAddress) : [];
    const pairs = held.flatMap((theirs) => present([counterpartOf(theirs)]).map((ours) => [theirs, ours] as const));
    return pairs.length === held.length ? mapAddresses(argument, Object.fromEntries(pairs)) : [];
  });
}

/** registries.yaml, and the files that it and the shared settings name. */
export function sharedFiles(server: Probe, unit: Unit): string[] {
  const values = Object.values(sharedSettings(server, unit)).flat();
  const named = values.flatMap((value) => /^(?:[\w-]+=)?(\/(?:etc|opt|var\/lib)\/[^\s:,]+)$/.exec(value)?.[1] ?? []);
  const certificates = server.files[REGISTRIES]?.content.match(/(?<=_file"?: *["']?)\/[^\s"']+/g) ?? [];
  return unique([REGISTRIES, ...named, ...certificates]);
}

/** An agent gets the lesser token, where the cluster has one. */
export function tokenFor({ files }: Probe, unit: Unit): string {
  return ((unit === "rke2-agent" ? files[AGENT_TOKEN] : undefined) ?? files[TOKEN])?.content.trim() ?? "";
}

/** A token joins with or without the CA's hash and the user before its password. */
export function passwordOf(token: string): string {
  return token.replace(/^K10\w*::[^:]*:/, "");
}
