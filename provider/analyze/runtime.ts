import { isInside } from "../formats/paths.ts";
import { readYaml } from "../formats/text.ts";
import type { Host } from "../model/host.ts";
import { reachRuntime, runtimeEndpoint, SOCKETS } from "../scripts/etcd-tools.ts";

/** A flag wins over the kubelet's file. */
export function kubeletSetting({ components, files }: Host, flag: string, key: string): string | undefined {
  const { flags = {} } = components.kubelet ?? {};
  const value = flags[flag] ?? readYaml<Record<string, unknown>>(files[flags.config ?? ""]?.content ?? "")?.[key];
  return typeof value === "string" ? value : undefined;
}

export const asPath = (socket: string): string => socket.replace(/^(unix:\/\/)?(\/var(?=\/run\/))?/, "");

/** The socket that must be there before a host's kubelet starts. With dockershim, which is part of the kubelet, it is Docker's. */
export function runtimeSocketOf(host: Host): string {
  const socket = asPath(
    runtimeEndpoint(host.components.kubelet?.flags ?? {}, host) ?? SOCKETS[reachRuntime(host).runtime],
  );
  return socket.endsWith("/dockershim.sock") ? "/run/docker.sock" : socket;
}

const isOff = (value: unknown): boolean => /^(f|false|0|n|no|off)$/i.test(String(value));

export function toleratesSwap({ components: { kubelet }, files }: Host): boolean {
  const { "fail-swap-on": flag, config = "", "config-dir": folder } = kubelet?.flags ?? {};
  if (flag !== undefined) return isOff(flag);
  const settings = Object.keys(files).filter((path) => path === config || (folder && isInside(path, folder)));
  return settings.some((path) => isOff(readYaml<{ failSwapOn?: unknown }>(files[path]?.content ?? "")?.failSwapOn));
}
