import { isNamed, scanBackends } from "../../formats/backends.ts";
import { isInside } from "../../formats/paths.ts";
import { type Script, sh } from "../../formats/shell.ts";
import type { StaticPod } from "../../formats/static-pod.ts";
import { readYaml } from "../../formats/text.ts";
import { COMPONENTS, type Service } from "../../model/component.ts";
import type { Host } from "../../model/host.ts";
import type { Layout } from "../../model/layout.ts";
import { inContainer } from "../../scripts/services.ts";
import { podsOf } from "../host/components.ts";
import { type HostService, hostServiceOf, valuesOf } from "../host/services.ts";

/** A static pod that is no part of Kubernetes itself. */
export interface OtherPod {
  readonly pod: StaticPod;
  readonly service: Service;
}

export function otherPodsOf(host: Host, distro: Layout): OtherPod[] {
  const definitions = COMPONENTS.flatMap((name) => host.components[name]?.definition ?? []);
  return podsOf(host, distro)
    .filter(
      ({ path }) =>
        !definitions.includes(path) && !host.duplicateManifests.some((duplicate) => duplicate.path === path),
    )
    .map(({ path, pod }) => {
      const manifest = readYaml<{ spec: { containers: { name?: string }[] } }>(host.files[path]?.content ?? "");
      return { pod, service: { name: pod.name, container: manifest?.spec.containers[0]?.name } };
    });
}

/** Whether a pod mounts a service's settings. One that mounts all of /etc, to watch the host, does not count. */
export function runsService(host: Host, pod: StaticPod, service: HostService): boolean {
  return pod.mounts.some(({ path }) => hostServiceOf(path, host) === service);
}

export function mountsFile(host: Host, pod: StaticPod, path: string): boolean {
  const service = hostServiceOf(path, host);
  const isSettings = (folder: string): boolean => service !== undefined && hostServiceOf(folder, host) === service;
  return pod.mounts.some((mount) => mount.path === path || (isInside(path, mount.path) && isSettings(mount.path)));
}

/** The arguments with which a balancer in a pod checks its settings, and where the host has those. */
function checkOf(host: Host, pod: StaticPod, { name, settingsFlag = "" }: HostService): Script | undefined {
  const [main, options] = name === "haproxy" ? ["haproxy.cfg", ["-c", "-dr"]] : ["nginx.conf", ["-t", "-q"]];
  const [given] = valuesOf(settingsFlag, pod.command);
  const [mountPath, source] =
    Object.entries(pod.hostPaths).find(([at, from]) =>
      given ? isInside(given, at) : at.endsWith(`/${main}`) || `${from}/${main}` in host.files,
    ) ?? [];
  if (!mountPath || !source) return undefined;
  const settings = Object.entries(host.files).filter(([path]) => isInside(path, source));
  // A container has /etc/hosts as it was at its start, and nginx cannot be told to pass over names.
  if (name === "nginx" && settings.some(([, { content }]) => scanBackends(content).some(isNamed))) return undefined;
  // A file that is mounted by itself stays the old one in there.
  if (source in host.files) return sh`${options} ${settingsFlag} /dev/stdin <${source}`;
  const paths = given ? valuesOf(settingsFlag, pod.command) : [`${mountPath}/${main}`];
  return sh`${options} ${paths.flatMap((path) => [settingsFlag, path])}`;
}

/** A pod as the reader of a file. A balancer's check runs in its container, since the host may lack the program. */
export function asReader(host: Host, { pod, service }: OtherPod, path: string): Service {
  const owner = hostServiceOf(path, host);
  const check = owner?.kind === "balancer" && checkOf(host, pod, owner);
  if (!check || !service.container) return service;
  const script = sh`for id in $(${inContainer(service.container)}); do
    [ "$(cat "/proc/$id/comm")" != ${owner.name} ] || exec nsenter -t "$id" -m -n -p -r -w "$(readlink "/proc/$id/exe")" ${check}
  done; exit 1`;
  return { ...service, check: ["sh", "-c", script.source], checkIsAdvisory: true };
}
