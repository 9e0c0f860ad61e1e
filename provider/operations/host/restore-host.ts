import { describeEdit } from "../../analyze/files/describe.ts";
import type { Link } from "../../formats/ledger.ts";
import { sh } from "../../formats/shell.ts";
import type { FileEdit } from "../../model/edits.ts";
import type { Host } from "../../model/host.ts";
import { render } from "../files/render.ts";
import { changeHost } from "../files/write.ts";
import { none, onNode, type Operation, unlessWorker } from "../operation.ts";
import { toChangeOn, toEdit } from "../permission.ts";

export interface RestoreHost {
  readonly node: string;
  readonly purpose: string;
  readonly edits?: readonly FileEdit[];
  /** By path, small files of our own making. */
  readonly files?: Readonly<Record<string, string>>;
  readonly enable?: readonly string[];
  /** They put it into effect, and run last: until they have, the fault still shows, and the next run resumes. */
  readonly commands?: readonly (readonly string[])[];
}

/** What `systemctl enable` would make. As links of ours they are backed up, and a rollback removes them. */
function linksToEnable({ units, files }: Host, unit: string): [string, Link][] {
  const { files: [fragment = "", ...dropIns] = [] } = units[unit] ?? {};
  const text = [fragment, ...dropIns].map((path) => files[path]?.content).join("\n");
  const targets = (text.match(/(?<=^WantedBy=).+/gm) ?? ["multi-user.target"]).flatMap(
    (line) => line.match(/[\w@.-]+/g) ?? [],
  );
  return targets.map((target) => [`/etc/systemd/system/${target}.wants/${unit}.service`, { to: fragment }]);
}

/** Gives a host back a setting that the cluster needs, now and for the next boot. */
export const restoreHost: Operation<RestoreHost> = {
  name: "restore-host",
  describe({ node, purpose, edits = [], files = {}, commands = [] }, cluster) {
    const host = cluster.observed.hosts[node];
    return onNode(cluster, node, "host", purpose, [
      ...edits.flatMap((edit) => (host ? describeEdit(host, edit) : [])),
      ...Object.entries(files).map(([path, content]) => `${path}: ${content.trim().split("\n").join("; ")}`),
      ...commands.map((command) => `run ${command.join(" ")}`),
    ]);
  },
  permissions: ({ node, edits = [], files = {}, enable = [], commands = [] }) => [
    ...edits.flatMap((edit) => toEdit(node, edit)),
    ...Object.entries(files).map(([path, content]) => toChangeOn(node, `write ${path}`, { path, content })),
    ...enable.map((unit) => toChangeOn(node, `enable ${unit}`, { enable: unit })),
    ...commands.map((command) => toChangeOn(node, `run ${command.join(" ")}`, { run: command.join(" ") })),
  ],
  needsBackup: unlessWorker,
  downtime: none,
  files({ node, edits = [], files = {} }, preview) {
    preview.edit(node, edits);
    for (const [path, content] of Object.entries(files)) preview.rewrite(node, path, () => content);
  },
  async run(run, { node, edits = [], files = {}, enable = [], commands = [] }) {
    const host = run.pool.host(node);
    const writes = [
      ...(await render(run, host, edits)).map((write) => ({ ...write, besideMoves: true })),
      ...Object.entries(files).map(([path, content]) => ({ path, content, like: { mode: "644", owner: "0:0" } })),
    ];
    const links = Object.fromEntries(enable.flatMap((unit) => linksToEnable(host, unit)));
    if (writes.length + enable.length > 0) await changeHost(run, node, { writes, links, restart: [] });
    if (commands.length === 0) return;
    await run.pool.connection(node).run(sh`${commands.map((command) => sh`${command}`)}`, { slow: true });
    await run.pool.read(node);
  },
};
