import type { Change } from "../../formats/change.ts";
import { isSwitchedOn } from "../../formats/flags.ts";
import type { Host } from "../../model/host.ts";

/** Meant for one start. At any later one, etcd drops every other member again. */
const RECOVERY_FLAGS = ["force-new-cluster"];

/** What a repair by hand has left in etcd's settings, also where another setting overrides it for now. */
export function recoveryFlagsOn(host: Host): { path: string; name: string }[] {
  return (host.components.etcd?.definition ?? []).flatMap((path) =>
    RECOVERY_FLAGS.filter((name) => isSwitchedOn(host.files[path]?.content ?? "", name)).map((name) => ({
      path,
      name,
    })),
  );
}

export function hasRecoveryFlags(host: Host): boolean {
  return recoveryFlagsOn(host).length > 0;
}

export function recoveryChanges(host: Host, path: string): Change[] {
  return recoveryFlagsOn(host).flatMap((flag) => (flag.path === path ? [{ kind: "flag", name: flag.name }] : []));
}
