import { staleUrlsOf } from "../../analyze/etcd/peer-urls.ts";
import { unique } from "../../collections.ts";
import { hostOf, joinHostPort, parseAddress, splitHostPort } from "../../formats/address.ts";
import type { MemberEntry } from "../../formats/logged-members.ts";
import { type Script, sh } from "../../formats/shell.ts";
import { storedState } from "../../observe/stored-state.ts";
import { listOf } from "../../problem.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { render } from "../files/render.ts";
import { clearInterruptedRun } from "../host/clear-interrupted-run.ts";
import { always, none, type Operation, ownerOn } from "../operation.ts";
import { toChange } from "../permission.ts";
import type { Run } from "../run.ts";
import { assertServing, withQuorum } from "../support/cluster.ts";
import { dropRedirects, parkFile, redirect } from "../support/redirects.ts";
import { ensure, waitFor } from "../support/wait.ts";

export interface UpdatePeerUrls {
  readonly peerUrls: Readonly<Record<string, string>>;
  /** There is no quorum, so the members may need their old addresses to find each other. */
  readonly redirectsOldUrls: boolean;
  /** The nodes whose URL the members disagree on, so that one member's list proves nothing. */
  readonly disputed?: readonly string[];
}

interface Whereabouts {
  readonly node: string;
  readonly id: string;
  readonly url: string;
  readonly isDisputed: boolean;
}

const SPARE_PORT_OFFSET = 10_000;

function spareUrl(url: string): string {
  const { host = "", port = 0 } = splitHostPort(url) ?? {};
  return `${new URL(url).protocol}//${joinHostPort(host, port + SPARE_PORT_OFFSET)}`;
}

function storedUrls(members: readonly MemberEntry[], id: string): readonly string[] {
  return members.find((member) => member.id === id)?.peerUrls ?? [];
}

async function onEach(
  run: Run,
  all: readonly Whereabouts[],
  scripts: (own: Whereabouts) => Script[] | Promise<Script[]>,
): Promise<void> {
  await Promise.all(
    all.map(async (own) => run.pool.connection(own.node).run(sh`${[CHANGE_LOCK, ...(await scripts(own))]}`)),
  );
}

/** Whoever dials an old address expects to find it in the certificate, so for a moment that holds both. */
async function certifyOldAddresses(run: Run, node: string, urls: readonly string[]): Promise<Script[]> {
  const host = run.pool.host(node);
  const peer = host.certificates.find(({ path }) => path === host.components.etcd?.flags["peer-cert-file"]);
  const names = unique([...(peer?.names ?? []), ...urls.map(hostOf)]);
  if (!peer || names.length === peer.names.length) return [];
  const signing = { kind: "sign", authority: peer.authority ?? "", names } as const;
  const writes = await render(run, host, [{ path: peer.path, changes: [signing] }]);
  return writes.map(({ path, content = "" }) => parkFile(path, content));
}

/** The metrics port opens when a member has started, with or without a quorum. */
async function awaitStarted(run: Run, node: string): Promise<void> {
  const metrics = splitHostPort(run.pool.host(node).components.etcd?.flags["listen-metrics-urls"]?.split(",")[0] ?? "");
  if (!metrics) return;
  await waitFor(run, { for: `etcd on ${node} to start`, seconds: 180, logOf: [node, "etcd"] }, async () =>
    ensure(await run.pool.connection(node).canReach(metrics.host, metrics.port), "its metrics port is closed"),
  );
}

/**
 * Members dial the peer URLs in their data, and only a quorum can change those. When too many have moved,
 * the old addresses are made to work for a moment. That loses nothing, unlike forcing a new cluster.
 */
async function redirectOldPeerUrls(run: Run, all: readonly Whereabouts[]): Promise<boolean> {
  const lists = await Promise.all(
    all.map(({ node }) => {
      const { etcdData } = run.pool.host(node);
      ensure(etcdData, `${node} has no etcd data.`);
      return storedState(run.pool.connection(node), etcdData);
    }),
  );
  const oldUrls = ({ id, url }: Whereabouts): string[] =>
    unique(lists.flatMap(({ members }) => storedUrls(members, id))).filter(
      (old) => old !== url && parseAddress(hostOf(old)),
    );
  const possible = all.every(({ node }) => run.pool.host(node).programs.includes("iptables"));
  if (!possible || !all.some((one) => oldUrls(one).length > 0)) return false;
  run.say("  redirecting the members' old addresses to their new ones, until they agree on the change");
  const redirects = (own: Whereabouts, group: string, target: (other: Whereabouts) => string): Script[] =>
    all
      .filter((other) => other !== own)
      .flatMap((other) => oldUrls(other).map((old) => redirect(old, target(other), group)));
  // A starting member asks its peers for their hashes, and peers that are starting too leave it waiting for 15 s.
  // So at first the old addresses lead to a closed port. The proof compares the hashes instead.
  await onEach(run, all, async (own) => [
    ...redirects(own, "closed", () => spareUrl(own.url)),
    ...(await certifyOldAddresses(run, own.node, oldUrls(own))),
  ]);
  await Promise.all(all.map(({ node }) => awaitStarted(run, node)));
  await onEach(run, all, (own) => [...redirects(own, "old", ({ url }) => url), dropRedirects("closed")]);
  return true;
}

function setPeerUrl(run: Run, name: string, id: string, url: string): Promise<void> {
  return waitFor(run, { for: `etcd to take ${url} for ${name}`, seconds: 90 }, () =>
    withQuorum(run, (etcd) => etcd.update(id, url)),
  );
}

async function setPeerUrls(
  run: Run,
  all: readonly Whereabouts[],
  members: readonly MemberEntry[],
  isRedirected: boolean,
): Promise<void> {
  const stale = all.filter(({ id, url, isDisputed }) => isDisputed || !storedUrls(members, id).includes(url));
  // etcd refuses a URL that another member still has, so after a swap everyone steps aside first.
  const inTheWay = members.filter(({ id, peerUrls }) =>
    stale.some((one) => one.id !== id && peerUrls.includes(one.url)),
  );
  if (inTheWay.length > 0 && isRedirected) {
    await onEach(run, all, () => stale.map(({ url }) => redirect(spareUrl(url), url, "spare")));
    for (const { node, id, url } of stale) await setPeerUrl(run, node, id, spareUrl(url));
  }
  for (const member of inTheWay.filter(({ id }) => !isRedirected || !stale.some((one) => one.id === id))) {
    // Updating a learner would make it a voter on older versions.
    if (member.learner) await withQuorum(run, (etcd) => etcd.remove(member.id));
    else await setPeerUrl(run, member.name, member.id, spareUrl(spareUrl(member.peerUrls[0] ?? "")));
  }
  if (inTheWay.length > 0 && isRedirected) await onEach(run, all, () => [dropRedirects("old")]);
  for (const { node, id, url } of stale) await setPeerUrl(run, node, id, url);
}

function awaitServing(run: Run, all: readonly Whereabouts[]): Promise<unknown> {
  return Promise.all(
    all.map(({ node }) =>
      waitFor(run, { for: `etcd on ${node} to serve`, seconds: 180, logOf: [node, "etcd"] }, () =>
        assertServing(run, node),
      ),
    ),
  );
}

async function followMembers(run: Run, { peerUrls, redirectsOldUrls, disputed = [] }: UpdatePeerUrls): Promise<void> {
  const all = Object.entries(peerUrls).map(([node, url]) => ({
    node,
    url,
    id: run.pool.host(node).etcdData?.memberId ?? "",
    isDisputed: disputed.includes(node),
  }));
  let isRedirected = redirectsOldUrls;
  try {
    isRedirected = redirectsOldUrls && (await redirectOldPeerUrls(run, all));
    const wait = { for: "etcd's quorum", seconds: 180, logOf: [all[0]?.node ?? "", "etcd"] } as const;
    const members = await waitFor(run, wait, () => withQuorum(run, (etcd) => etcd.members()));
    await setPeerUrls(run, all, members, isRedirected);
    await awaitServing(run, all);
  } finally {
    if (isRedirected) await Promise.all(all.map((one) => clearInterruptedRun.run(run, one)));
  }
}

/** Waits for these members, and tells the cluster where they are. Moved members keep their data and their ids. */
export const updatePeerUrls: Operation<UpdatePeerUrls> = {
  name: "update-peer-urls",
  describe({ peerUrls }, cluster) {
    const members = Object.entries(peerUrls).map(([node, url]) => {
      const member = cluster.membershipPlan.kept.find((one) => one.node?.name === node);
      const stale = member ? staleUrlsOf(cluster, member) : [];
      const stored = stale.length > 0 ? stale : (member?.entry.peerUrls ?? [url]);
      return { node, url, stored, moves: !stored.includes(url) };
    });
    const names = listOf(Object.keys(peerUrls));
    return {
      title: members.some(({ moves }) => moves)
        ? `update the etcd peer URLs of ${names}`
        : `wait until etcd serves on ${names}`,
      sections: members.map(({ node, url, stored, moves }) => ({
        owner: ownerOn(cluster, node, "etcd"),
        text: moves ? `update its peer URL, keeping its data: ${stored.join(", ")} => ${url}` : "wait until it serves",
        details: [],
      })),
    };
  },
  permissions: ({ peerUrls, redirectsOldUrls }) => [
    ...Object.entries(peerUrls).map(([node, peerUrl]) =>
      toChange(`keep ${node} in etcd at ${peerUrl}`, { node, peerUrl }),
    ),
    ...(redirectsOldUrls
      ? [toChange("let etcd's members find each other by their old addresses", { redirect: true })]
      : []),
  ],
  needsBackup: always,
  downtime: ({ peerUrls }) => Object.keys(peerUrls).map((node) => ({ node, awaits: ["etcd"] })),
  files: none,
  run: followMembers,
};
