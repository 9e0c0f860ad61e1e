import type { Service } from "../../model/component.ts";
import type { Host } from "../../model/host.ts";
import { checkOn } from "../files/managed-files.ts";
import { HOST_SERVICES, hostServiceOf } from "./services.ts";
import { unitFor } from "./units.ts";

export interface StoppedBalancer {
  readonly kind: "balancer" | "vip";
  readonly service: Service & { readonly unit: string };
  /** All its settings, in one text. */
  readonly settings: string;
}

/** The balancers and keepaliveds that have a unit and settings on a host, and do not run. They may be anybody's. */
export function stoppedBalancers(host: Host): StoppedBalancer[] {
  return HOST_SERVICES.flatMap((service) => {
    const { name, kind, local, units, reloads, checkIsAdvisory } = service;
    const unit = kind && !local ? unitFor(host, name, units) : undefined;
    if (!kind || !unit || unit.active || host.daemons?.[name]) return [];
    const own = Object.entries(host.files).filter(
      ([path]) => /\.(cfg|conf)$/.test(path) && hostServiceOf(path, host) === service,
    );
    const settings = own.map(([, { content }]) => content).join("\n");
    return settings
      ? { kind, settings, service: { name, unit: unit.name, reloads, check: checkOn(host, service), checkIsAdvisory } }
      : [];
  });
}
