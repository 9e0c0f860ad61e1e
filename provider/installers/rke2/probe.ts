// What is asked of an RKE2 host besides its files.
import { sh } from "../../formats/shell.ts";
import type { Probe } from "../../model/probe.ts";
import { DATA, GENERATED_PODS, MANIFESTS, POD_MANIFESTS } from "./paths.ts";

// The installer takes the second when /usr/local is read-only, and sudo may leave the first out of PATH.
const PROGRAM_FOLDERS = "/usr/local/bin:/opt/rke2/bin";
const HARDENED_KERNEL = ["vm.overcommit_memory=1", "vm.panic_on_oom=0", "kernel.panic=10", "kernel.panic_on_oops=1"];
const MANIFEST = "rke2-manifest-";

/** RKE2's own charts lie among the owner's manifests. They are large, and it copies them there at every start. */
export const PROBE_SCRIPT = sh`
  if program=$(PATH=$PATH:${PROGRAM_FOLDERS}; command -v rke2); then
    said=$("$program" --version 2>&1)
    version=$(printf '%s\n' "$said" | sed -n 's/^rke2 version \([^ ]*\).*/\1/p')
    if [ -n "$version" ]; then echo "note rke2 $version"; else echo note rke2-fault "$program:" $(echo "$said" | head -n 1); fi
    echo note rke2-kernel-lacks $(for wanted in ${HARDENED_KERNEL}; do
      [ "$(cat "/proc/sys/$(echo "\${wanted%=*}" | tr . /)")" = "\${wanted#*=}" ] || echo "$wanted"
    done)
    { getent passwd etcd && getent group etcd; } >/dev/null || echo note rke2-no-etcd-user
    find -L ${MANIFESTS} ${POD_MANIFESTS} -type f ! -name '.*' \( -name '*.yaml' -o -name '*.yml' -o -name '*.json' \) 2>/dev/null |
      grep -vxF ${GENERATED_PODS.flatMap((path) => ["-e", path])} | while IFS= read -r path; do
        set -- ${DATA}/data/*/charts/"\${path##*/}"
        for chart; do [ ! -e "$chart" ] || continue 2; done
        printf 'note %s %s\n' ${MANIFEST}$((count += 1)) "$path"
      done
  fi`;

export function versionOf({ notes }: Probe): string | undefined {
  return notes?.rke2;
}

/** What the program said in place of its version. */
export function versionFault({ notes }: Probe): string | undefined {
  return notes?.["rke2-fault"];
}

/** The kernel parameters of a hardened host that this one does not have. */
export function kernelLacks({ notes }: Probe): string[] {
  return notes?.["rke2-kernel-lacks"]?.match(/\S+/g) ?? [];
}

export function lacksEtcdUser({ notes = {} }: Probe): boolean {
  return "rke2-no-etcd-user" in notes;
}

/** The owner's own, among the manifests that RKE2 applies and the static pods that it runs. */
export function ownersManifests({ notes = {} }: Probe): string[] {
  return Object.entries(notes).flatMap(([key, path]) => (key.startsWith(MANIFEST) ? path : []));
}
