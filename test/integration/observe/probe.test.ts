import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { interpretHost } from "../../../provider/analyze/host/interpret.ts";
import { DISTROS } from "../../../provider/distros/index.ts";
import { sh } from "../../../provider/formats/shell.ts";
import { filesScript, hostScript, prelude, readProbe } from "../../../provider/observe/probe.ts";
import { Cluster } from "../../unit/support/cluster.ts";
import { ETCD_MANIFEST, yaml } from "../../unit/support/kubeadm-files.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";

const scratch = scratchFolder();

/** Probes this machine, with stand-ins for some of its programs. */
async function probeWith(programs, dataDir = join(scratch, "none")) {
  const folder = mkdtempSync(join(scratch, "bin-"));
  for (const [name, body] of Object.entries({ systemctl: "true", ...programs }))
    writeFileSync(join(folder, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  const wanted = { files: [], folders: [], dataDir };
  // A unit's name makes the probe ask systemd, whatever this machine has installed.
  const host = { source: hostScript(DISTROS).source.replace("units=;", "renamed=etcd.service; units=;") };
  return readProbe(
    await localShell.run(sh`PATH=${folder}:$PATH; ${[prelude(DISTROS), host, filesScript(wanted)]}`),
    1e12,
    wanted,
  );
}

test.each([
  ["systemctl", "echo Failed to get properties: Connection timed out >&2; exit 1", "Connection timed out"],
  ["ip", "exit 1", "ip failed"],
  ["ss", "exit 1", "ss failed"],
  ["df", "exit 1", "df tells nothing"],
  ["find", `echo "find: '/etc/kubernetes': Input/output error" >&2; exit 1`, "Input/output error"],
  ["find", "kill -KILL $$", "did not run to its end"],
  ["date", "echo 1000000000123456789", "date gives the time"],
])("a failure of %s is an error, not an empty host: %s", { timeout: 60_000 }, async (program, body, said) => {
  await expect(probeWith({ [program]: body })).rejects.toThrow(said);
});

test("a date that neither cuts nor pads a fraction gives the right clock", { timeout: 60_000 }, async () => {
  const date = `echo "$1" | sed 's/^+//; s/%s/1000000000/; s/%3\\?N/42000000/'`;
  expect((await probeWith({ date })).clockOffset).toBe(42);
});

test(
  "a database without a log, and a link that leads nowhere, are not an empty folder",
  { timeout: 60_000 },
  async () => {
    const [data, link] = [join(scratch, "data"), join(scratch, "link")];
    mkdirSync(join(data, "member/snap"), { recursive: true });
    writeFileSync(join(data, "member/snap/db"), "x");
    symlinkSync(join(scratch, "unmounted"), link);
    expect((await probeWith({}, data)).dataFault).toContain("has no write-ahead log");
    expect((await probeWith({}, link)).dataFault).toContain("leads nowhere");
  },
);

const blank = new Cluster({ masters: 1 }).wipe("master1").observed().hosts.master1;
const etcdOn = (files, units = {}) =>
  interpretHost(
    "m1",
    {
      ...blank,
      units,
      files: Object.fromEntries(Object.entries(files).map(([path, content]) => [path, { content }])),
    },
    DISTROS,
  ).components.etcd;

test("a pod's paths are those on the host", () => {
  const container = {
    command: ["etcd", "--data-dir=/var/lib/etcd/", "--cert-file=/tls/server.crt"],
    env: [{ name: "ETCD_WAL_DIR", value: "/var/lib/etcd/log/wal" }],
    volumeMounts: [
      { name: "data", mountPath: "/var/lib/etcd", subPath: "restored" },
      { name: "log", mountPath: "/var/lib/etcd/log/" },
      { name: "tls", mountPath: "/tls" },
    ],
  };
  const volumes = Object.entries({ data: "/data", log: "/fast", tls: "/etc/tls" }).map(([name, path]) => ({
    name,
    hostPath: { path },
  }));
  const pod = yaml({ kind: "Pod", metadata: { name: "etcd" }, spec: { containers: [container], volumes } });
  expect(etcdOn({ [ETCD_MANIFEST]: pod })).toMatchObject({
    dataDir: "/data/restored",
    walDir: "/fast/wal",
    flags: { "cert-file": "/etc/tls/server.crt" },
  });
});

test("a unit with etcd's defaults is a member once it listens elsewhere than a package's does", () => {
  const unitWith = (url) =>
    etcdOn(
      {
        "/etcd.service": `WorkingDirectory=/srv\nEnvironment=ETCD_LISTEN_CLIENT_URLS=${url}\nExecStart=/bin/etcd --name a\n`,
      },
      { etcd: { active: true, enabled: true, files: ["/etcd.service"], environmentFiles: [] } },
    );
  expect(unitWith("http://localhost:2379")).toBeUndefined();
  expect(unitWith("https://198.18.1.1:2379")).toMatchObject({
    dataDir: "/srv/a.etcd",
    flags: { "initial-advertise-peer-urls": "http://localhost:2380" },
  });
});
