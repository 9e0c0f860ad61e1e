import assert from "node:assert/strict";
import { applyTextChanges } from "../../../provider/formats/change.ts";
import { awaitApi } from "../../../provider/operations/api/await-api.ts";
import { deleteNode } from "../../../provider/operations/api/delete-node.ts";
import { drain } from "../../../provider/operations/api/drain.ts";
import { patchNode } from "../../../provider/operations/api/patch-node.ts";
import { rewriteConfiguration } from "../../../provider/operations/api/rewrite-configuration.ts";
import { archiveData } from "../../../provider/operations/etcd/archive-data.ts";
import { joinMember } from "../../../provider/operations/etcd/join-member.ts";
import { removeMember } from "../../../provider/operations/etcd/remove-member.ts";
import { restoreDataDir } from "../../../provider/operations/etcd/restore-data-dir.ts";
import { swapDataDir } from "../../../provider/operations/etcd/swap-data-dir.ts";
import { updatePeerUrls } from "../../../provider/operations/etcd/update-peer-urls.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { verify } from "../../../provider/operations/verify.ts";
import { peerUrl } from "./cluster.ts";
import { ETCD_MANIFEST, PKI } from "./kubeadm-files.ts";
import { is } from "./plans.ts";

const isMajority = (part, whole) => part.length * 2 > whole.length;

/** What etcd would make of a plan. It shares no reasoning with the planner, and throws where etcd would suffer. */
export class EtcdModel {
  constructor(cluster) {
    this.cluster = cluster;
    this.voters = cluster.members.map(({ id, name, peerUrls }) => ({ id, node: name, url: peerUrls[0] }));
    this.hosts = Object.fromEntries(
      Object.values(cluster.machines).map(({ name, on, addresses, files, data }) => {
        const url = this.voters.find(({ node }) => node === name)?.url;
        const urls = addresses.map(peerUrl);
        const running = on && data !== undefined && urls.includes(url);
        return [name, { on, urls, manifest: files[ETCD_MANIFEST], data: data?.id, url, certified: [url], running }];
      }),
    );
  }

  /** Voters that run on their own data, though the others may have another address on record for them. */
  #started() {
    return this.voters.filter(({ id, node }) => this.hosts[node].running && this.hosts[node].data === id);
  }

  working() {
    return this.#started().filter(({ node, url }) => this.hosts[node].url === url);
  }

  hasQuorum() {
    return isMajority(this.working(), this.voters);
  }

  #start(host) {
    host.running = host.data !== undefined && host.urls.includes(host.url) && host.certified.includes(host.url);
  }

  #edit(host, { edits, restart }) {
    for (const { path, changes } of edits) {
      const signing = changes.find(({ kind }) => kind === "sign");
      if (path === `${PKI}/etcd/peer.crt` && signing) host.certified = signing.names.map(peerUrl);
      if (path !== ETCD_MANIFEST) continue;
      host.manifest = changes.some(({ kind }) => kind === "set-aside") ? "" : applyTextChanges(host.manifest, changes);
    }
    if (!restart.some(({ name }) => name === "etcd")) return;
    host.url = /--listen-peer-urls=(\S+)/.exec(host.manifest)?.[1];
    this.#start(host);
  }

  /** Redirecting the stored addresses lets members that run find each other, wherever they are. */
  #reunite({ peerUrls }) {
    assert(isMajority(this.#started(), this.voters), "too few members run to update a peer URL");
    for (const [node, url] of Object.entries(peerUrls)) {
      const voter = this.#started().find((one) => one.node === node);
      assert(voter, `it waits for ${node}, which does not run`);
      assert.equal(url, this.hosts[node].url, `${node} listens elsewhere`);
      // etcd refuses a URL that is taken, so the step parks its holder on a spare one.
      for (const holder of this.voters) if (holder.url === url) holder.url = `parked-${holder.id}`;
      voter.url = url;
    }
  }

  #remove({ id }) {
    assert(this.hasQuorum(), "a removal needs a quorum");
    const voter = this.voters.find((one) => one.id === id);
    assert(voter, `there is no member ${id}`);
    const wiped = this.hosts[voter.node].on && !this.cluster.machines[voter.node].data;
    assert(wiped || this.cluster.nodes[voter.node].state === "absent", `${voter.node} has its data and is to stay`);
    this.voters = this.voters.filter((one) => one !== voter);
  }

  #join(host, { node, peerUrl: url, copy }) {
    assert.equal(this.working().length, this.voters.length, "etcd adds no member while a voter is out of touch");
    assert(!this.voters.some((one) => one.url === url || one.node === node), `${node} or ${url} is a member already`);
    assert.equal(host.data, undefined, `${node} still has old data`);
    const changesOf = (path) => copy.files.find((file) => file.path === path).changes;
    const manifest = applyTextChanges(this.cluster.read(copy.sourceNode.name, ETCD_MANIFEST), changesOf(ETCD_MANIFEST));
    const edits = [{ path: `${PKI}/etcd/peer.crt`, changes: changesOf(`${PKI}/etcd/peer.crt`) }];
    this.#edit(Object.assign(host, { manifest, data: `joined-${node}` }), { edits, restart: copy.start });
    this.voters.push({ id: host.data, node, url });
  }

  #adoptData(host, { node }) {
    assert.equal(this.prepared?.node, node, "no data was prepared");
    const others = this.#started().filter((one) => one.node !== node);
    assert.deepEqual(others, [], "members of the old cluster still run");
    Object.assign(host, { data: "rebuilt", running: false });
    this.voters = [{ id: host.data, node, url: this.prepared.peerUrl }];
  }

  #perform(step) {
    const host = this.hosts[step.node];
    if (host && !is(step, patchNode, drain, deleteNode)) assert(host.on, "the host is off");
    switch (step.operation) {
      case updateHost:
        return this.#edit(host, step);
      case updatePeerUrls:
        return this.#reunite(step);
      case removeMember:
        return this.#remove(step);
      case joinMember:
        return this.#join(host, step);
      case archiveData:
        return Object.assign(host, { data: undefined, running: false });
      case restoreDataDir:
        assert(host.data, "there is no data to rebuild from");
        return (this.prepared = step);
      case swapDataDir:
        return this.#adoptData(host, step);
      case awaitApi:
        assert(
          this.working().some(({ node }) => node === step.node),
          "its own etcd does not work",
        );
        return assert(this.hasQuorum(), "the API needs a quorum");
      case rewriteConfiguration:
      case patchNode:
      case drain:
      case deleteNode:
      case verify:
        return assert(this.hasQuorum(), "the API needs a quorum");
    }
  }

  /** The steps of a stage run together, so all the members that it restarts are down at the same moment. */
  replay(stage) {
    const had = this.hasQuorum();
    const restarted = stage.filter(({ restart }) => restart?.some(({ name }) => name === "etcd"));
    const others = this.working().filter(({ node }) => !restarted.some((step) => step.node === node));
    const mustPause = this.voters.length <= 2 && others.length === this.voters.length - 1;
    assert(!had || mustPause || isMajority(others, this.voters), "the restarts cost the quorum");
    assert(stage.filter((step) => is(step, joinMember, removeMember)).length <= 1, "members change together");
    for (const step of stage) this.#perform(step);
    const kept = this.hasQuorum() || (mustPause && isMajority(this.#started(), this.voters));
    assert(!had || kept, "the quorum is lost");
  }
}
