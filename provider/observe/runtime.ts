// How a host's container runtime is set up. Read only where a host has to join, on it and on its siblings.
import { unitFor } from "../analyze/host/units.ts";
import { asPath } from "../analyze/runtime.ts";
import { parseFlags } from "../formats/flags.ts";
import { type Script, sh } from "../formats/shell.ts";
import { valuesAfter } from "../formats/text.ts";
import type { Host } from "../model/host.ts";
import type { Runtime, RuntimeState, RuntimeSettings } from "../model/software.ts";
import { reachRuntime } from "../scripts/etcd-tools.ts";

/** Only reads. The runtimes' settings may hold passwords, so only the lines that matter leave the host. */
export function runtimeScript(host: Host, model: Host, resolvers: readonly string[]): Script {
  const [containerd = "containerd", ...args] = unitFor(host, "containerd")?.command ?? [];
  const { config } = parseFlags(args.map((arg) => (arg === "-c" ? "--config" : arg)));
  return sh`
    ${reachRuntime(model).setUp}
    ask() {
      name=$1; wanted=$2; shift 2
      command -v "$1" >/dev/null || return 0
      if said=$(timeout 20 "$@" 2>&1); then printf '%s\n' "$said" | grep -E "$wanted" | sed "s/^/$name /"; echo "read $name"
      else echo "fault $name $* ended with code $?: $(printf '%s\n' "$said" | tail -n 1)"; fi
    }
    sed -n 's,^[^ ]* [^ ]* [^ ]* 00010000 [^/@]*/,socket /,p' /proc/net/unix
    for path in ${resolvers}; do if [ -f "$path" ]; then echo "has $path"; else echo "lacks $path"; fi; done
    ask containerd '^ *(\[|(disabled_plugins|default_runtime_name|SystemdCgroup|systemd_cgroup) )' \
      ${containerd} ${config ? ["--config", config] : []} config dump
    ${host.units.containerd?.active ? sh`ask plugins ' cri ' ctr plugins ls` : sh``}
    ${host.units.docker?.active ? sh`ask docker '^(systemd|cgroupfs)$' docker info --format '{{.CgroupDriver}}'` : sh``}
    ask cri-o '^(# )?cgroup_manager ' crio config`;
}

/** From `containerd config dump`, which has every setting of the plugins that are on. */
function containerdDriver(dump: string): string | undefined {
  const name = /default_runtime_name = ["']([^"']+)/.exec(dump)?.[1];
  if (!name) return undefined;
  const options = dump.split(/^\s*\[/m).find((section) => section.includes(`.runtimes.${name}.options]`)) ?? "";
  return options.includes("SystemdCgroup = true") || dump.includes("systemd_cgroup = true") ? "systemd" : "cgroupfs";
}

function withoutCri(dump: string, plugins: string | undefined): string | undefined {
  if (/disabled_plugins = .*["'.]cri["'.]/.test(dump)) return "its settings have it under disabled_plugins";
  if (plugins === undefined || /\sok\s*$/m.test(plugins)) return undefined;
  return plugins ? "`ctr plugins ls` shows that it did not load" : "it was started without it";
}

export function readRuntime(output: string): RuntimeState {
  const answer = (name: string): string | undefined =>
    valuesAfter("read", output).includes(name) ? valuesAfter(name, output).join("\n") : undefined;
  const faultOf = (name: string): string | undefined => valuesAfter(`fault ${name}`, output)[0];
  const settings = (name: Runtime, read: (text: string) => RuntimeSettings): RuntimeSettings | undefined => {
    const [text, fault] = [answer(name), faultOf(name)];
    return text === undefined ? (fault === undefined ? undefined : { fault }) : read(text);
  };
  // CRI-O prints a setting that has its default as a comment.
  const named = (text: string): RuntimeSettings => ({ cgroupDriver: /systemd|cgroupfs/.exec(text)?.[0] });
  return {
    sockets: valuesAfter("socket", output).map(asPath),
    resolvers: Object.fromEntries(
      ["has", "lacks"].flatMap((verb) => valuesAfter(verb, output).map((path) => [path, verb === "has"])),
    ),
    settings: {
      containerd: settings("containerd", (dump) => ({
        cgroupDriver: containerdDriver(dump),
        withoutCri: withoutCri(dump, answer("plugins")),
        fault: faultOf("plugins"),
      })),
      docker: settings("docker", named),
      "cri-o": settings("cri-o", named),
    },
  };
}
