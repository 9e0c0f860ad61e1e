import { unique } from "../../collections.ts";
import type { Settings } from "../../formats/settings.ts";
import type { Probe } from "../../survey/facts.ts";
import { configOf } from "./config.ts";
import { AGENT_TOKEN, REGISTRIES, TOKEN, type Unit } from "./paths.ts";

const PERSONAL = /^(server|token|token-file|(advertise|bind)-address|node-(name|ip|label|taint|(ex|in)ternal-\w+))$/;
const PERSONAL_ARGUMENT = /^(--)?(node-ip|node-labels|provider-id|hostname-override|register-with-taints)=/;

// Anything else in a server's files may be a secret that no agent should hold.
const FOR_AGENTS =
  /^(profile|selinux|snapshotter|resolv-conf|private-registry|protect-kernel-defaults|cloud-provider-name|container-runtime-endpoint|(kubelet|kube-proxy)-arg|(pause|runtime|kube-proxy)-image)$/;

/** The settings of a server that a new node takes over. */
export function sharedSettings(server: Probe, unit: Unit): Settings {
  const shared = Object.entries(configOf(server)).filter(([name]) =>
    unit === "rke2-server" ? !PERSONAL.test(name) : FOR_AGENTS.test(name),
  );
  return Object.fromEntries(
    shared.map(([name, value]) => [
      name,
      name === "kubelet-arg" ? [value].flat().filter((one) => !PERSONAL_ARGUMENT.test(one)) : value,
    ]),
  );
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
