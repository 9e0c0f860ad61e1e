// What the scenarios and the benchmark of a live move share.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { subnetGateway } from "../lab/network.ts";
import type { Lab } from "../lab/lab.ts";
import { SHELL_IMAGE } from "../lab/system.ts";
import { waitFor } from "../lab/wait.ts";
import type { Operator } from "./operator.ts";

export const inNextSubnet = (address: string) => address.replace("198.18.1.", "198.18.2.");

/** Declares every node, and the endpoint, in the next subnet. No host changes. */
export function declareNextSubnet(operator: Operator, network?: object) {
  operator.edit((config) => {
    for (const node of Object.values<{ address: string }>(config["kubemend:nodes"])) {
      node.address = inNextSubnet(node.address);
    }
    config["kubemend:endpoint"] = inNextSubnet(config["kubemend:endpoint"]);
    if (network) config["kubemend:network"] = { prefix: 24, gateway: subnetGateway("198.18.2.0"), ...network };
  });
}

export function expectInNextSubnet(lab: Lab) {
  for (const host of lab.hosts) host.expectAt(inNextSubnet(host.address));
}

interface Write {
  name: string;
  at: string;
  /** An HTTP status or an error's code, for the first try and for the last. */
  first: number | string;
  last: number | string;
  acknowledged: boolean;
  seconds: number;
}

/**
 * Runs `action` while a client outside the cluster writes through the endpoint ten times a second. It follows the
 * endpoint in m1's kubeconfig, and tries once more if a connection breaks. Throws if an acknowledged write is lost.
 */
export async function whileWriting(lab: Lab, action: () => Promise<unknown>) {
  const kubeconfig = lab.host("m1").root + lab.kind.layout.adminKubeconfig;
  const prefix = `write-${Date.now()}`;
  const [program, ...args] = lab.command([process.execPath, join(import.meta.dirname, "api-writer.ts")]);
  const client = spawn(program, [...args, kubeconfig, prefix], { stdio: ["pipe", "pipe", "inherit"] });
  const output = text(client.stdout);
  await once(client.stdout, "readable");
  await action().finally(() => client.stdin.end());
  const writes: Write[] = (await output).match(/.+/g)!.map((line) => JSON.parse(line));

  const stored = await lab.kubectl(["get", "configmaps", "-o=name"]);
  const lost = writes.filter(({ name, acknowledged }) => acknowledged && !stored.includes(`/${name}\n`));
  assert.deepEqual(lost, [], "acknowledged writes are lost");
  const [slowest] = writes.toSorted((a, b) => b.seconds - a.seconds);
  return {
    writes: writes.length,
    slowest,
    failed: writes.filter(({ acknowledged }) => !acknowledged),
    failedWithoutRetry: writes.filter(({ first }) => first !== 201),
  };
}

/** Starts a container on every node. The function returned lists their process ids. */
export async function startWorkload(lab: Lab) {
  const labels = { app: "workload" };
  const containers = [{ name: "workload", image: SHELL_IMAGE, command: ["sleep", "99999"] }];
  const template = { metadata: { labels }, spec: { containers, tolerations: [{ operator: "Exists" }] } };
  const spec = { selector: { matchLabels: labels }, template };
  const input = JSON.stringify({ apiVersion: "apps/v1", kind: "DaemonSet", metadata: { name: "workload" }, spec });
  await lab.kubectl(["create", "--validate=false", "-f", "-"], { input });
  const processes = () => Promise.all(lab.nodes.map((node) => node.run("pgrep -fx 'sleep 99999'")));
  await waitFor("the workload", processes);
  return processes;
}
