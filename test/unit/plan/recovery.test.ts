import { expect, test } from "vitest";
import { Cluster } from "../support/cluster.ts";
import { consentOffered, membershipChanges } from "../support/plans.ts";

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
