import { authoritiesIn } from "../../analyze/files/authorities.ts";
import { accessLike } from "../../analyze/files/key-files.ts";
import { findSigner, keysOn, newestAuthority } from "../../analyze/host/certificates.ts";
import { pemBlocksIn, trustedBlocksIn } from "../../formats/certificate.ts";
import { applyTextChanges, type Signing } from "../../formats/change.ts";
import { replacePem } from "../../formats/kubeconfig.ts";
import { RUNS_FOLDER } from "../../formats/ledger.ts";
import { isInside } from "../../formats/paths.ts";
import type { Signer } from "../../formats/signing.ts";
import type { Copy, FileEdit, SourceNode } from "../../model/edits.ts";
import type { Host } from "../../model/host.ts";
import type { Observed } from "../../model/observed.ts";
import type { HostFile } from "../../model/probe.ts";
import { RepairError } from "../../problem.ts";
import type { Run } from "../run.ts";
import type { Write } from "./targets.ts";

/** By run and id, the CAs that were extended. Every file gets the very same copy. */
const extended = new WeakMap<Observed, Map<string, Promise<string>>>();

function hostsOf({ observed }: Run): Host[] {
  return [...Object.values(observed.hosts), ...(observed.snapshot?.hosts ?? [])];
}

export function signerFor(run: Run, authority: string): Signer {
  const signer = findSigner(authority, hostsOf(run), [...run.pool.credentials.caKeys, ...hostsOf(run).flatMap(keysOn)]);
  if (!signer) throw new RepairError("the key of a CA that has to sign is on no host");
  return signer;
}

/** The copy of a CA that this run has extended, or else one that lasts until `notAfter`: a host's, or a new one. */
export function authorityUntil(run: Run, authority: string, notAfter = 0): Promise<string> {
  const made = extended.get(run.observed) ?? new Map<string, Promise<string>>();
  // The hosts were read before the run, so they show the CA as it was.
  const known = made.get(authority);
  if (known) return known;
  const newest = newestAuthority(authority, hostsOf(run));
  if (newest && Date.parse(newest.validTo) >= notAfter) return Promise.resolve(newest.toString().trim());
  const copy = import("../../formats/signing.ts").then((signing) =>
    signing.extendAuthority(signerFor(run, authority), notAfter),
  );
  extended.set(run.observed, made.set(authority, copy));
  return copy;
}

/** Puts this copy of a CA in place of each that ends sooner. */
export function withAuthority(content: string, next: string): string {
  const [wanted] = authoritiesIn(next);
  const isOlder = (pem: string): boolean =>
    authoritiesIn(pem).some(({ id, notAfter }) => id === wanted?.id && notAfter < wanted.notAfter);
  return trustedBlocksIn(content)
    .filter(isOlder)
    .reduce((text, old) => replacePem(text, old, next), content);
}

async function sign(run: Run, certificate: string, signing: Signing): Promise<{ certificate: string; key?: string }> {
  const own = signerFor(run, signing.authority);
  // No certificate outlasts its CA.
  const signer = { ...own, certificate: await authorityUntil(run, signing.authority, signing.authorityUntil) };
  // Slow to load, and a preview signs nothing.
  const { generateKeyLike, reissue } = await import("../../formats/signing.ts");
  const key = signing.newKeyAt ? await generateKeyLike(certificate) : undefined;
  return { key, certificate: await reissue(certificate, signer, { ...signing, key }) };
}

/** The new contents of a host's files. Keys and certificates are made here, in memory. */
export async function render(run: Run, source: Host, all: readonly FileEdit[], copying = false): Promise<Write[]> {
  const isRemoval = ({ changes }: FileEdit): boolean => changes.some(({ kind }) => kind === "set-aside");
  const edits = all.filter((edit) => !isRemoval(edit));
  const originOf = (path: string): string => edits.find((edit) => edit.path === path)?.from ?? path;
  const sourceOf = (path: string): HostFile | undefined => source.files[originOf(path)];
  const original = (path: string): string => {
    const file = sourceOf(path);
    if (!file) throw new RepairError(`${source.name}: ${path} is gone`);
    return file.content;
  };
  const edited = ({ path, changes }: FileEdit): string => {
    const isNew = !(path in source.files) && changes[0]?.kind === "setting";
    return applyTextChanges(isNew ? "" : original(path), changes);
  };
  const contents = new Map(edits.map((edit) => [edit.path, edited(edit)]));
  const replace = (path: string, block: "certificate" | "key", next: string): void => {
    const content = contents.get(path) ?? original(path);
    contents.set(path, replacePem(content, pemBlocksIn(content)[block] ?? next, next));
  };
  await Promise.all(
    edits.map(async ({ path, changes }) => {
      for (const change of changes.filter((one) => one.kind === "extend-authority")) {
        const next = await authorityUntil(run, change.authority, change.notAfter);
        contents.set(path, withAuthority(contents.get(path) ?? "", next));
      }
      const signing = changes.findLast((change) => change.kind === "sign");
      if (!signing) return;
      const { certificate, key } = await sign(run, pemBlocksIn(original(path)).certificate ?? "", signing);
      replace(path, "certificate", certificate);
      if (key && signing.newKeyAt) replace(signing.newKeyAt, "key", key);
    }),
  );
  const removals = all.filter((edit) => isRemoval(edit) && edit.path in source.files).map(({ path }) => ({ path }));
  const isRewound = (path: string): boolean => isInside(originOf(path), RUNS_FOLDER);
  const like = (path: string): Write["like"] => {
    const model = copying || !(path in source.files) ? sourceOf(path) : undefined;
    return model && !isRewound(path) ? accessLike(source, originOf(path), model) : model;
  };
  return [
    ...[...contents].map(([path, content]) => ({
      path,
      content,
      like: like(path),
      rewound: isRewound(path),
    })),
    ...removals,
  ];
}

export function sourceHostOf({ observed }: Run, { name, saved }: SourceNode): Host {
  const host = saved ? observed.snapshot?.hosts.find((one) => one.name === name) : observed.hosts[name];
  if (!host) throw new RepairError(`${name} cannot be read`);
  return host;
}

export function renderCopy(run: Run, copy: Copy): Promise<Write[]> {
  return render(run, sourceHostOf(run, copy.sourceNode), copy.files, true);
}
