import { unique } from "../../collections.ts";
import { holdsKey } from "../../formats/certificate.ts";
import type { Component } from "../../model/component.ts";
import type { Host } from "../../model/host.ts";
import type { HostFile } from "../../model/probe.ts";
import { hostServiceOf } from "../host/services.ts";
import { unitFor } from "../host/units.ts";

type Access = Pick<HostFile, "mode" | "owner">;

/** The account that a component runs as, if that is not root. */
export function accountOf(host: Host, { definition }: Component): string | undefined {
  const settings = definition.map((path) => host.files[path]?.content ?? "").join("\n");
  const account = [...settings.matchAll(/^[ \t]*User[ \t]*=[ \t]*(\S*)|^[^#\n]*\brunAsUser"?: *(\d+)/gm)].at(-1);
  const name = account?.[1] ?? account?.[2];
  return name && !["root", "0"].includes(name) ? name : undefined;
}

/** The mode and owner for a copy of a host's file. One that holds a key is for its reader alone. */
export function accessLike(host: Host, path: string, { content, mode, owner }: HostFile): Access {
  if (!holdsKey(content)) return { mode, owner };
  const isShared = (Number.parseInt(mode, 8) & 0o044) !== 0;
  const readers = Object.values(host.components).filter(({ files }) => isShared && files.includes(path));
  const [account, ...others] = unique(readers.flatMap((reader) => accountOf(host, reader) ?? []));
  const service = hostServiceOf(path, host);
  // An image chooses its own account, and no one owner serves two.
  const isImages =
    service?.kind === "balancer" &&
    !unitFor(host, service.name, service.units)?.active &&
    !host.daemons?.[service.name];
  if (isImages || others.length > 0) return { mode, owner };
  return { mode: "600", owner: account ? `${account}:${owner.split(":")[1]}` : owner };
}
