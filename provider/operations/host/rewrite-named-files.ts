import { mapForFile, type ScanMaps, wholeMap } from "../../analyze/scan/maps.ts";
import { mapAddresses } from "../../formats/address.ts";
import { namesOf } from "../../formats/certificate.ts";
import { certificatesHolding } from "../../formats/held-addresses.ts";
import { RepairError } from "../../problem.ts";
import { changeHost } from "../files/write.ts";
import { none, onNode, type Operation, unlessWorker } from "../operation.ts";
import { toChange } from "../permission.ts";
import { rewriterFor } from "../support/rewriter.ts";

export interface RewriteNamedFiles {
  readonly node: string;
  readonly files: readonly { readonly path: string; readonly aliases: readonly string[] }[];
  readonly maps: ScanMaps;
  readonly details: readonly string[];
}

export const rewriteNamedFiles: Operation<RewriteNamedFiles> = {
  name: "rewrite-named-files",
  describe: ({ node, details }, cluster) =>
    onNode(cluster, node, "host", "rewrite the files named in the stack; their readers are not restarted", details),
  permissions: ({ node, files, maps }) =>
    files.map(({ path }) => toChange(`change ${path} on ${node}`, { node, namedFile: path, map: wholeMap(maps) })),
  needsBackup: unlessWorker,
  downtime: none,
  files({ node, files, maps }, preview, { observed }) {
    for (const { path, aliases } of files) {
      const file = observed.scan?.hosts?.[node]?.files.find((one) => aliases.includes(one.path));
      const progress = observed.hosts[node]?.progress;
      if (!file || !progress) continue;
      const map = mapForFile(maps, progress, file);
      preview.rewrite(node, path, (content) => mapAddresses(content, map), file.content);
      const before = certificatesHolding(file.content, map).flatMap(({ certificate }) => namesOf(certificate));
      if (before.length > 0)
        preview.open(node, path).signed = { before, after: before.map((name) => map[name] ?? name) };
    }
  },
  async run(run, { node, files, maps }) {
    const host = await run.pool.read(node, { files: files.map(({ path }) => path) });
    const writes = files.map(async ({ path, aliases }) => {
      const file = host.files[path];
      if (!file) throw new RepairError(`${node}: ${path} is gone.`);
      const map = mapForFile(maps, host.progress, { aliases, hash: file.hash });
      return { path, content: (await rewriterFor(run, path, [file.content], map))(file.content) };
    });
    await changeHost(run, node, { writes: await Promise.all(writes), restart: [] });
  },
};
