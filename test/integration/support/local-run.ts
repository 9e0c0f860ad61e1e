import { execFile, spawn } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { DISTROS } from "../../../provider/distros/index.ts";
import { kubeadm } from "../../../provider/distros/kubeadm.ts";
import { PermanentError } from "../../../provider/problem.ts";

/** A stand-in for a host's SSH connection: it runs scripts on this machine. */
export const localShell = {
  run: async ({ source }) =>
    (await promisify(execFile)("sh", ["-ec", source], { env: { ...process.env, LC_ALL: "C" } })).stdout,
  read: ({ source }) => spawn("sh", ["-ec", source]).stdout,
};

export class Killed extends PermanentError {}

/** A run with one master, whose API is `cluster`. It dies once it has made `writes` calls that change something. */
export function localRun(cluster, folder, { writes = Infinity, restartPods = false, hosts = [], caKeys = [] } = {}) {
  const m1 = { name: "m1", layout: kubeadm, components: { "kube-apiserver": {} }, authorities: [], files: {} };
  const said = [];
  let left = writes;
  const withApi = (_, use) => {
    const api = cluster.connect();
    const call = api.call.bind(api);
    // A failure here is waited out, whatever its kind.
    api.assertReady = async () => undefined;
    api.call = (method, ...rest) =>
      left <= 0 ? Promise.reject(new Killed("killed")) : ((left -= Number(method !== "GET")), call(method, ...rest));
    return use(api).finally(() => api.close());
  };
  return {
    said,
    warnings: [],
    say: (text) => said.push(text),
    folder: mkdtempSync(join(folder, "run-")),
    spec: { nodes: [{ name: "m1", roles: ["control-plane"] }], restartPods },
    observed: { distro: kubeadm },
    trusted: ["m1"],
    pool: {
      withApi,
      distros: DISTROS,
      hosts: { m1, ...Object.fromEntries(hosts.map((host) => [host.name, host])) },
      host: () => m1,
      connection: () => localShell,
      credentials: { caKeys },
    },
  };
}
