import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { defineEtcdTool, runtimeOf } from "../../../provider/scripts/etcd-tools.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";

test.each([
  [{ "container-runtime-endpoint": "unix:///run/containerd/containerd.sock" }, ["docker"], "containerd"],
  [{ "container-runtime-endpoint": "unix:///var/run/crio/crio.sock" }, [], "cri-o"],
  [{ "container-runtime-endpoint": "unix:///var/run/cri-dockerd.sock" }, ["containerd", "docker"], "docker"],
  [{ "network-plugin": "cni" }, ["containerd", "docker"], "docker"],
  [{}, ["crio"], "cri-o"],
  [{}, ["containerd", "docker"], "containerd"],
])("a kubelet with %j beside %j uses %s", (flags, active, runtime) => {
  const units = Object.fromEntries(active.map((name) => [name, { active: true }]));
  expect(runtimeOf(flags, { units })).toBe(runtime);
});

describe("etcd's tools, run against stand-ins that print their arguments", () => {
  const folder = scratchFolder();
  const image = "images.test/etcd:3.4.3";
  for (const name of ["ctr", "docker", "podman", "etcdutl"]) {
    const script = `#!/bin/sh\n[ "$3 $4" = "images ls" ] && exec echo ${image}\nprintf '%s\\n' ${name} "$@"\n`;
    writeFileSync(join(folder, name), script, { mode: 0o755 });
  }

  function run(etcd, runtime, path = `${folder}:/usr/bin:/bin`) {
    const source = `${defineEtcdTool(etcd, runtime, folder).source}\ntool etcdutl snapshot "my file"`;
    return execFileSync("sh", ["-ec", source], { env: { PATH: path }, encoding: "utf8" })
      .trim()
      .split("\n");
  }
  const command = ["etcdutl", "snapshot", "my file"];

  test.each([
    ["docker", "docker"],
    ["cri-o", "podman"],
  ])("run under %s through %s in the member's image, with no network", (runtime, client) => {
    const options = [
      "--rm",
      "--network",
      "none",
      "--entrypoint",
      "",
      "-e",
      "ETCDCTL_API=3",
      "-v",
      `${folder}:${folder}:z`,
      "-w",
      folder,
    ];
    expect(run({ image }, runtime)).toEqual([client, "run", ...options, image, ...command]);
  });

  test("run under containerd in the kubelet's namespace, with the folder mounted", () => {
    const mount = `type=bind,src=${folder},dst=${folder},options=rbind:rw`;
    const options = ["--rm", "--mount", mount, "--cwd", folder, "--env", "ETCDCTL_API=3"];
    const id = expect.stringMatching(/^kubemend-/);
    expect(run({ image }, "containerd")).toEqual(["ctr", "-n", "k8s.io", "run", ...options, image, id, ...command]);
  });

  test("are taken from beside the program of a member under systemd", () => {
    expect(run({ program: join(folder, "etcd") }, "containerd", "/usr/bin:/bin")).toEqual(command);
  });
});
