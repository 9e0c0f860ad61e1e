import type { Issuance, Pointer } from "../../analyze/files/issuing.ts";
import { asAtLastUp } from "../../analyze/host/former.ts";
import { holdsKey } from "../../formats/certificate.ts";
import { writeKubeconfig } from "../../formats/kubeconfig.ts";
import type { HostPart } from "../../model/component.ts";
import type { Copy, FileEdit } from "../../model/edits.ts";
import type { Host, PutBack } from "../../model/host.ts";
import { none, onNode, type Operation, unlessWorker } from "../operation.ts";
import { toChangeOn, toCopy, toEdit } from "../permission.ts";
import type { Run } from "../run.ts";
import { ensure } from "../support/wait.ts";
import { authorityUntil, render, renderCopy, signerFor } from "./render.ts";
import type { Write } from "./targets.ts";
import { changeHost } from "./write.ts";

export interface RestoreFiles {
  readonly node: string;
  readonly part: HostPart;
  readonly purpose: string;
  readonly details: readonly string[];
  /** The files that the plan has put back on paper. */
  readonly putBack?: readonly PutBack[];
  readonly issue?: readonly Issuance[];
  readonly pointers?: readonly Pointer[];
  /** By id, when the CAs are to end that this run extends. */
  readonly authoritiesUntil?: Readonly<Record<string, number>>;
  /** Files that become as they were at the last `up`. */
  readonly asAtLastUp?: readonly string[];
  readonly edits?: readonly FileEdit[];
  readonly copy?: Copy;
}

/** A file that is there keeps its owner and mode, unless it gets a key. */
function writing(host: Host, path: string, content: string, owner = "0:0"): Write {
  const isSecret = holdsKey(content) || content.includes("clusters:");
  return {
    path,
    content,
    like: isSecret || !(path in host.files) ? { mode: isSecret ? "600" : "644", owner } : undefined,
  };
}

async function issued(run: Run, { node, authoritiesUntil = {} }: RestoreFiles, one: Issuance): Promise<Write[]> {
  const { generateKeyLike, issue } = await import("../../formats/signing.ts");
  const { path, keyPath, server, owner, commonName } = one;
  const host = run.pool.host(node);
  const authority = await authorityUntil(run, one.authority, authoritiesUntil[one.authority]);
  const key = one.newKey ? await generateKeyLike(authority) : (host.files[keyPath]?.content ?? "");
  const certificate = await issue(one, key, signerFor(run, one.authority));
  if (server) {
    const parts = { authority: { pem: authority }, certificate: { pem: certificate }, key: { pem: key } };
    return [writing(host, path, writeKubeconfig({ name: commonName, server, ...parts }), owner)];
  }
  if (keyPath === path) return [writing(host, path, `${certificate}\n${key}\n`, owner)];
  return [
    ...(one.newKey ? [writing(host, keyPath, `${key}\n`, owner)] : []),
    writing(host, path, `${certificate}\n`, owner),
  ];
}

async function pointing(
  run: Run,
  { node, authoritiesUntil = {} }: RestoreFiles,
  { path, server, authority, user, pem }: Pointer,
): Promise<Write> {
  const trusted = await authorityUntil(run, authority, authoritiesUntil[authority]);
  const content = writeKubeconfig({
    name: user,
    server,
    authority: { pem: trusted },
    certificate: { path: pem },
    key: { path: pem },
  });
  return writing(run.pool.host(node), path, content);
}

function copiesOf(source: Host | undefined, paths: readonly string[]): Write[] {
  return paths.map((path) => {
    const file = source?.files[path];
    ensure(file, `The copy of ${path} is gone.`);
    return { path, content: file.content, like: file, rewound: true };
  });
}

/** Writes files that keep a component from starting. It restarts nothing: that is for the steps that mind the quorum. */
export const restoreFiles: Operation<RestoreFiles> = {
  name: "restore-files",
  describe: ({ node, part, purpose, details }, cluster) => onNode(cluster, node, part, purpose, details),
  permissions: ({ node, putBack = [], issue = [], pointers = [], asAtLastUp = [], edits = [], copy }) => [
    ...[...putBack.map(({ path }) => path), ...asAtLastUp].map((path) =>
      toChangeOn(node, `put ${path} back`, { putBack: path }),
    ),
    ...[...issue, ...pointers].map((one) => toChangeOn(node, `issue ${one.path}`, { issue: one })),
    ...edits.flatMap((edit) => toEdit(node, edit)),
    ...(copy ? toCopy(node, copy) : []),
  ],
  needsBackup: unlessWorker,
  downtime: none,
  files({ node, putBack = [], issue = [], pointers = [], asAtLastUp = [], edits = [], copy }, preview) {
    const copies = [...putBack, ...asAtLastUp.map((path) => ({ path, source: "the last `up`" }))];
    for (const { path, source } of copies)
      Object.assign(preview.open(node, path), { source: { label: source }, after: "" });
    for (const { path, keyPath, commonName, names, newKey } of issue) {
      Object.assign(preview.open(node, path), {
        after: "",
        signed: { before: [], after: [`CN=${commonName}`, ...names] },
      });
      if (newKey) Object.assign(preview.open(node, keyPath), { after: "", newKey });
    }
    for (const { path, server } of pointers) preview.rewrite(node, path, () => server);
    preview.edit(node, edits);
    if (copy) preview.copy(node, copy.sourceNode, copy.files);
  },
  async run(run, step) {
    const { node, putBack = [], issue = [], pointers = [], asAtLastUp: former = [], edits = [], copy } = step;
    const planned = run.observed.hosts[node];
    const writes = [
      ...(await Promise.all(issue.map((one) => issued(run, step, one)))).flat(),
      ...(await Promise.all(pointers.map((one) => pointing(run, step, one)))),
      // A manifest comes last, since the kubelet starts its pod at once.
      ...copiesOf(planned, putBack.map(({ path }) => path).reverse()),
      ...copiesOf(planned && asAtLastUp(planned), former),
      ...(await render(run, run.pool.host(node), edits)).map((write) => ({ ...write, besideMoves: true })),
      ...(copy ? await renderCopy(run, copy) : []),
    ];
    await changeHost(run, node, { writes, restart: [], broken: true });
  },
};
