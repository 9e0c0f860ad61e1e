// What is asked of an RKE2 host besides its files.
import type { Probe } from "../../model/probe.ts";
import { shellFile } from "../../scripts/load.ts";
import { CONFIG, DATA, DROP_INS, GENERATED_PODS, MANIFESTS, POD_MANIFESTS } from "./paths.ts";

// The installer takes the second when /usr/local is read-only, and sudo may leave the first out of PATH.
const PROGRAM_FOLDERS = "/usr/local/bin:/opt/rke2/bin";
const HARDENED_KERNEL = ["vm.overcommit_memory=1", "vm.panic_on_oom=0", "kernel.panic=10", "kernel.panic_on_oops=1"];
const MANIFEST = "rke2-manifest-";

export const PROBE_SCRIPT = shellFile("rke2-host.sh", {
  PROGRAM_FOLDERS,
  DATA,
  MANIFESTS,
  POD_MANIFESTS,
  NOTE: MANIFEST,
  SETTINGS: `${CONFIG} ${DROP_INS}/*.y*ml`,
  HARDENED_KERNEL: HARDENED_KERNEL.join(" "),
  GENERATED_PODS: GENERATED_PODS.join("\n"),
});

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
