import { expect, test } from "vitest";
import { joinMember } from "../../../provider/operations/etcd/join-member.ts";
import { updatePeerUrls } from "../../../provider/operations/etcd/update-peer-urls.ts";
import { Cluster } from "../support/cluster.ts";
import { ETCD_MANIFEST, PKI } from "../support/kubeadm-files.ts";
import { consentOffered, membershipChanges, stepsOf } from "../support/plans.ts";

function firstHostOf(cluster, settings = {}, moreObserved = {}) {
  const acceptDataLoss = consentOffered(cluster.plan(settings, moreObserved));
  const changes = membershipChanges(cluster.plan({ ...settings, acceptDataLoss }, moreObserved));
  return changes.find((change) => change.startsWith("restore-data-dir")).split(" ")[1];
}

test.each(["master1", "master2", "master3"])("a restore starts on the same host when %s is a write ahead", (ahead) => {
  const cluster = new Cluster();
  cluster.machines[ahead].data.index++;
  const snapshot = { hash: "5eed5eed", bytes: 1000, hosts: [] };
  expect(firstHostOf(cluster, { restore: { file: "saved.db" } }, { snapshot })).toBe("master1");
});

test("of survivors that are level, the same one is rebuilt from in whatever order etcd lists them", () => {
  const cluster = new Cluster({ masters: 5 }).wipe("master1").wipe("master4").wipe("master5");
  expect(firstHostOf(cluster)).toBe("master2");
  cluster.members.reverse();
  expect(firstHostOf(cluster)).toBe("master2");
});

test("a member that may be half of the quorum by then gets its new list of peers only after the join", () => {
  const cluster = new Cluster().adopt().move({ master1: "10.0.2.1" }).wipe("master2");
  const plan = cluster.plan();
  const steps = plan.stages.flat();
  const editing = (name) =>
    steps.findIndex(({ node, edits }) => node === name && edits?.some(({ path }) => path === ETCD_MANIFEST));
  const join = steps.indexOf(stepsOf(plan, joinMember)[0]);
  expect(editing("master1")).toBeLessThan(join);
  expect(editing("master3")).toBeGreaterThan(join);
  expect(steps[editing("master3")].guardQuorum).toBe(true);
  expect(steps.find(({ node, restart }) => node === "master3" && restart?.length).ifStillDown).toContain("etcd");
});

test("a member that serves by its step is not restarted for new certificates alone", () => {
  const cluster = new Cluster().adopt().move({ master1: "10.0.1.2", master2: "10.0.1.1" });
  cluster.now += 400 * 24 * 3_600_000;
  const steps = cluster.plan().stages.flat();
  const renewalOn = (name) =>
    steps.find(({ node, edits }) => node === name && edits?.some(({ path }) => path === `${PKI}/etcd/peer.crt`));
  expect(renewalOn("master3").ifStillDown).toContain("etcd");
  expect(renewalOn("master1").restart.map(({ name }) => name)).toContain("etcd");
  expect(renewalOn("master1").ifStillDown).not.toContain("etcd");
});

test.each(["master1", "master2", "master3"])(
  "a peer URL that only %s has wrong is set again, with no restart",
  (odd) => {
    const cluster = new Cluster().adopt();
    const { members } = cluster.observed();
    const list = cluster.members.map((one) =>
      one.id === "a2" ? { ...one, peerUrls: ["https://10.0.1.2:12380"] } : one,
    );
    const plan = cluster.plan({}, { members: { ...members, [odd]: { ...members[odd], members: list } } });
    expect(stepsOf(plan, updatePeerUrls).flatMap(({ sections }) => sections.map(({ text }) => text))).toEqual([
      "update its peer URL, keeping its data: https://10.0.1.2:12380 => https://10.0.1.2:2380",
    ]);
    expect(stepsOf(plan, updatePeerUrls).flatMap(({ disputed }) => disputed)).toEqual(["master2"]);
    expect(plan.stages.flat().flatMap(({ restart = [] }) => restart)).toEqual([]);
  },
);

test("after a swap, the third member gets its new list of peers once the others have their peer URLs", () => {
  const plan = new Cluster().adopt().move({ master1: "10.0.1.2", master2: "10.0.1.1" }).plan();
  const steps = plan.stages.flat();
  const edit = steps.findIndex(
    ({ node, edits }) => node === "master3" && edits?.some(({ path }) => path === ETCD_MANIFEST),
  );
  expect(edit).toBeGreaterThan(steps.indexOf(stepsOf(plan, updatePeerUrls)[0]));
  expect(steps[edit].guardQuorum).toBe(true);
});
