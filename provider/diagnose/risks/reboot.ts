// What would keep a host from coming back after a reboot.
import { runtimeUnits } from "../../analyze/chain.ts";
import { isProbed } from "../../analyze/host/components.ts";
import { missingImages } from "../../analyze/host/images.ts";
import { isLost } from "../../analyze/host/needed-files.ts";
import { HOST_SERVICES, hostServiceOf } from "../../analyze/host/services.ts";
import { unitFor } from "../../analyze/host/units.ts";
import { toleratesSwap } from "../../analyze/runtime.ts";
import { present, unique } from "../../collections.ts";
import { countSwaps, FSTAB } from "../../formats/fstab.ts";
import { isInside } from "../../formats/paths.ts";
import { oneLine } from "../../formats/text.ts";
import { reachable } from "../../model/cluster-state.ts";
import type { Component } from "../../model/component.ts";
import { componentsOf, type Host } from "../../model/host.ts";
import { listOf, type Problem } from "../../problem.ts";
import { restorable, restorableKubelets } from "../detecting.ts";
import type { RiskCheck } from "./risk.ts";

/** One that is not enabled still starts if an enabled one pulls it in. */
function startsAtBoot(host: Host, name: string): boolean {
  const pullsIn = new RegExp(
    `^\\s*(Wants|Requires|BindsTo)\\s*=.*(?<=[=\\s])${name.replace(/\W/g, "\\$&")}\\.(service|socket)\\b`,
    "m",
  );
  return Object.entries(host.units).some(
    ([other, { enabled, files }]) =>
      enabled && (other === name || files.some((path) => pullsIn.test(host.files[path]?.content ?? ""))),
  );
}

function neededUnits(host: Host): string[] {
  const beside = HOST_SERVICES.filter(({ kind, local }) => kind ?? local).flatMap((service) => {
    const isSetUp = Object.keys(host.files).some((path) => hostServiceOf(path, host) === service);
    return (isSetUp && unitFor(host, service.name, service.units)?.name) || [];
  });
  // cri-dockerd is started through its socket.
  const runtime = runtimeUnits(host).filter((name) => name !== "cri-docker");
  return unique([...runtime, ...present(componentsOf(host).map(({ unit }) => unit)), ...beside]);
}

export const unitNotEnabled: RiskCheck = {
  reason: "UnitNotEnabled",
  sees: "a runtime, a component or a balancer runs, but its unit is not enabled",
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node, host }) => {
      const units = neededUnits(host).filter((name) => host.units[name]?.active && !startsAtBoot(host, name));
      const found = `${listOf(units)} ${units.length > 1 ? "are" : "is"} not enabled, and will not start at the next boot.`;
      return units.length > 0 ? { node: node.name, found, remedy: `Run \`systemctl enable ${units.join(" ")}\`.` } : [];
    }),
};

export const swapInFstab: RiskCheck = {
  reason: "SwapInFstab",
  sees: "swap is off, but `/etc/fstab` turns it on at the next boot, and the kubelet does not start with it",
  detect: (cluster) =>
    restorableKubelets(cluster).flatMap(({ node, host }) => {
      const unit = (host.components.kubelet?.definition ?? []).map((path) => host.files[path]?.content).join("\n");
      const lines = (host.files[FSTAB]?.content ?? "").replace(/^.*\bnoauto\b.*/gm, "");
      if (host.swap || countSwaps(lines) === 0 || toleratesSwap(host) || /^ExecStartPre=.*swapoff/m.test(unit))
        return [];
      const found = `${FSTAB} turns swap on at the next boot, and the kubelet does not start with that.`;
      return { node: node.name, found, remedy: "Comment its line out." };
    }),
};

const MUST_EXIST = ["File", "Directory", "Socket", "CharDevice", "BlockDevice"];

/** The files that kubemend can put back are faults instead. */
function gaps(host: Host, { flags, mounts, unit }: Component): string[] {
  const isAbsent = (path: string): boolean =>
    isProbed(path) &&
    (Boolean(unit) || mounts.some((mount) => isInside(path, mount.path))) &&
    !(path in host.files) &&
    !host.oversized.includes(path) &&
    !isLost(host, path);
  return unique([
    ...mounts
      .filter(({ path, type }) => MUST_EXIST.includes(type) && host.absentMounts?.includes(path))
      .map(({ path }) => path),
    ...Object.entries(flags).flatMap(([name, path]) =>
      /(?<!log|lock|provider)-(file|config)$/.test(name) && isAbsent(path) ? path : [],
    ),
  ]);
}

export const wouldNotStart: RiskCheck = {
  reason: "WouldNotStart",
  sees: "a component runs, but a file, a mount or the image that its manifest or unit names is gone",
  detect: (cluster) =>
    restorable(cluster).flatMap(({ node, host }) =>
      componentsOf(host)
        .filter(({ name }) => name in host.startedAt)
        .flatMap((component): Problem[] => {
          const { name, definition } = component;
          const paths = gaps(host, component);
          const images = missingImages(host).flatMap(({ image, pods, sandbox }) =>
            pods.includes(name) && !sandbox ? image : [],
          );
          const gone = [...paths, ...images.map((image) => `the image ${image}`)].map(oneLine);
          const found = `${name} would not start again: ${definition[0]} needs ${listOf(gone)}, which it no longer has.`;
          return gone.length > 0
            ? [{ node: node.name, found, remedy: "Put that back before anything restarts it." }]
            : [];
        }),
    ),
};
