import { present } from "../../collections.ts";
import type { Chain } from "../../model/chain.ts";
import type { ComponentName } from "../../model/component.ts";
import { componentsOf, type Host } from "../../model/host.ts";
import { fullName, reachRuntime } from "../../scripts/etcd-tools.ts";
import { runtimeUnits } from "../chain.ts";

export interface NeededImage {
  readonly image: string;
  /** The static pods that do not start without it. The sandbox image has `sandbox` set, and every pod needs it. */
  readonly pods: readonly ComponentName[];
  readonly sandbox?: boolean;
}

/** As the runtime's settings name it, or else as the kubelet has complained of it. */
function sandboxImage(host: Host, chain: Chain | undefined): string | undefined {
  const { runtime } = reachRuntime(host);
  const settings = runtime === "containerd" ? host.files["/etc/containerd/config.toml"]?.content : undefined;
  const configured = /^\s*sandbox(?:_image)?\s*=\s*["']([^"']+)/m.exec(settings ?? "")?.[1];
  const logged = /sandbox image \\*"([^"\\]+)/.exec(chain?.traces.kubelet?.errors.join("\n") ?? "")?.[1];
  return (
    configured ??
    logged ??
    (runtime === "docker" ? host.components.kubelet?.flags["pod-infra-container-image"] : undefined)
  );
}

/** The name under which a host's runtime lists an image, if it has that. */
export function listedAs(host: Host, image: string): string | undefined {
  return host.images?.[reachRuntime(host).runtime]?.find((name) => fullName(name) === fullName(image));
}

/** None, unless its runtime has listed what it has. An image that goes by its digest is not listed. */
export function missingImages(host: Host, chain?: Chain): NeededImage[] {
  if (runtimeUnits(host).length === 0 || !host.images?.[reachRuntime(host).runtime]) return [];
  const pods = componentsOf(host).filter(({ image }) => image);
  const sandbox = present([sandboxImage(host, chain)]).map((image) => ({
    image,
    pods: pods.map(({ name }) => name),
    sandbox: true,
  }));
  return [...sandbox, ...pods.map(({ name, image = "" }) => ({ image, pods: [name] }))].filter(
    ({ image }) => !image.includes("@") && !listedAs(host, image),
  );
}
