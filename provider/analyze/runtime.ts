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
