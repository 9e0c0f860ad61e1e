// Judges by what was planted and what was printed. It shares no code with the product.
import { basename } from "node:path";
import { stepsIn } from "../support/changed-files.ts";
import type { Planted } from "./draw.ts";

/** These say what does not work, and not why. */
const SYMPTOMS = `MemberUnhealthy NoQuorum ApiServerDown NoLeader ComponentNotRunning NodeNotReady UnknownFault
  EndpointUnreachable KubeProxyNotRunning ServiceUnreachable PodUnreachable DnsFails`.split(/\s+/);

/** Logs, and what a kubelet writes itself once it runs. */
const CLUSTERS_OWN = /\.log$|^\/var\/lib\/kubelet\/pki(\/kubelet(-client-.*\.pem|\.crt|\.key))?$/;

export interface Named {
  reason: string;
  node: string | null;
  explainedBy: string | null;
}

export function falseCauses(named: Named[], planted: Planted[]) {
  const isTrue = ({ reason, node }: Named) =>
    planted.some(({ fault, host }) => fault.reasons.includes(reason) && (!host || !node || host === node));
  return named
    .filter((one) => !one.explainedBy && !SYMPTOMS.includes(one.reason) && !isTrue(one))
    .map(({ reason, node }) => `${reason} ${node ?? ""}`.trim());
}

/** All are `host:path`. A new folder goes with the files in it, and a unit's link with a step that enables or disables the unit. */
export function unnamedChanges(changed: string[], named: string[], plan: string) {
  return changed.filter((place) => {
    const [host, path] = place.split(/:(.*)/);
    const unit = /\.wants\/.*\.service$/.test(path) && basename(path, ".service");
    const switching = new RegExp(`(en|dis)able.*\\b${unit}\\b`);
    const isEnabled = unit && stepsIn(plan).some(({ node, text }) => node === host && switching.test(text));
    return !isEnabled && !CLUSTERS_OWN.test(path) && !named.some((one) => one === place || one.startsWith(`${place}/`));
  });
}

export const announcesOutage = (preview: string) => /The API is down (from|during) step|the API pauses/.test(preview);
