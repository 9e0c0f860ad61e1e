import type { Host } from "../lab/host.ts";
import { installCurrentRelease } from "../lab/software.ts";

// These judge the machine's kernel, or need what the lab lacks: a CoreDNS of kubeadm's version, and a /pause program.
const IGNORED = "SystemVerification,CoreDNSUnsupportedPlugins,CoreDNSMigration,CreateJob";

/** Upgrades a host of the kind `previous` as kubeadm's manual says: "apply" on one master, then "node" on the others. */
export async function kubeadmUpgrade(host: Host, step: "apply" | "node") {
  const version = await installCurrentRelease(host);
  const args = step === "apply" ? `apply ${version} --yes` : "node";
  const output = await host.run(`kubeadm upgrade ${args} --ignore-preflight-errors=${IGNORED} 2>&1`);
  await host.run("systemctl restart kubelet");
  return output;
}
