import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { DISTROS } from "../../../provider/distros/index.ts";
import { observeEtcdTools } from "../../../provider/observe/etcd-tools.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { runtimeOf } from "../../../provider/scripts/etcd-tools.ts";
import { ETCD_3_5, ETCD_3_7 } from "../../lab/etcd-versions.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";
import { etcdProgram } from "../support/real-etcd.ts";

const folder = scratchFolder();
const CONFIG = "/var/lib/kubelet/config.yaml";
const ENDPOINTS = {
  containerd: "unix:///run/other/containerd.sock",
  docker: "unix:///var/run/cri-dockerd.sock",
  "cri-o": "unix:///var/run/crio/crio.sock",
};
const naming = (runtime) => ({
  content: `kind: KubeletConfiguration\ncontainerRuntimeEndpoint: ${ENDPOINTS[runtime]}\n`,
});

test.each([
  ["docker", {}, { [CONFIG]: naming("docker") }],
  ["cri-o", {}, { [CONFIG]: { content: JSON.stringify({ containerRuntimeEndpoint: ENDPOINTS["cri-o"] }) } }],
  ["docker", {}, { [CONFIG]: { content: `\xef\xbb\xbf${naming("docker").content.replaceAll("\n", "\r\n")}` } }],
  ["containerd", {}, { [CONFIG]: { content: 'containerRuntimeEndpoint: ""\n' } }],
  ["cri-o", { "container-runtime-endpoint": ENDPOINTS["cri-o"] }, { [CONFIG]: naming("docker") }],
  [
    "cri-o",
    { "config-dir": "/d" },
    { [CONFIG]: naming("docker"), "/d/1.conf": naming("cri-o"), "/d/2.bak": naming("docker") },
  ],
])("the kubelet's settings files can name %s (%#)", (runtime, flags, files) => {
  expect(runtimeOf({ config: CONFIG, ...flags }, { units: {}, files })).toBe(runtime);
});

describe("before a restore or a rebuild, with stand-ins for the runtimes' clients", () => {
  const image = "images.test/etcd:3.5.16-0";

  /** `programs` are all that the host has beside the shell's tools: scripts, or paths of real programs. */
  async function lacks(etcd, runtime, programs, members = {}) {
    const bin = join(folder, crypto.randomUUID());
    mkdirSync(bin);
    for (const [name, body] of Object.entries({ grep: "/usr/bin/grep", tail: "/usr/bin/tail", ...programs })) {
      if (body.startsWith("/")) symlinkSync(body, join(bin, name));
      else writeFileSync(join(bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    }
    const components = { etcd: { program: join(bin, "etcd"), ...etcd }, kubelet: { flags: { config: CONFIG } } };
    const pool = {
      distros: DISTROS,
      spec: { nodes: [{ name: "m1", roles: ["etcd"] }] },
      hosts: { m1: { name: "m1", components: {} } },
      connection: () => ({ run: ({ source }) => localShell.run({ source: `PATH=${bin}\n${source}` }) }),
    };
    const saved = { components, units: {}, files: { [CONFIG]: naming(runtime) } };
    return (await observeEtcdTools(pool, members, [saved])).map(describeProblem);
  }

  const ctr = (listed) => ({ ctr: `[ "$CONTAINERD_ADDRESS" = /run/other/containerd.sock ] && echo ${listed}` });

  test.each([
    ["containerd", { image }, ctr(image)],
    ["containerd", { image: "owner/etcd:3.5" }, ctr("docker.io/owner/etcd:3.5")],
    ["containerd", { image: "images.test:5000/etcd:3.5@sha256:12" }, ctr("images.test:5000/etcd@sha256:12")],
    ["docker", { image }, { docker: "true" }],
    ["containerd", {}, { etcdctl: etcdProgram("etcdctl", ETCD_3_5) }],
    ["containerd", {}, { etcdutl: etcdProgram("etcdutl", ETCD_3_7) }],
  ])("nothing is missing under %s for %j", async (runtime, etcd, programs) => {
    expect(await lacks(etcd, runtime, programs)).toEqual([]);
  });

  test.each([
    ["podman is not installed", "cri-o", { image }, ctr(image)],
    [`it lacks the image ${image}. Run \`crictl pull ${image}\``, "containerd", { image }, ctr(`${image}-other`)],
    ["it lacks the image", "docker", { image }, { docker: '[ "$1" = images ]' }],
    ["docker fails: no daemon. Start docker.", "docker", { image }, { docker: "echo no daemon >&2; exit 1" }],
    ["it has no etcdutl, and no etcdctl that can restore", "containerd", {}, { etcdctl: "echo snapshot save" }],
  ])("it is found that %s", async (cause, runtime, etcd, programs) => {
    expect(await lacks(etcd, runtime, programs)).toEqual([expect.stringContaining(cause)]);
  });

  test("a cluster that serves is not asked", async () => {
    expect(await lacks({ image }, "cri-o", {}, { m1: { serving: true } })).toEqual([]);
  });
});
