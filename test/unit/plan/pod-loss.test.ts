import { expect, test } from "vitest";
import { drain } from "../../../provider/operations/api/drain.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster } from "../support/cluster.ts";
import { consentOffered, detailsOf, stepsOf } from "../support/plans.ts";

const pod = (node, name) => ({ node, name: `shop/${name}`, uid: `${name}-uid`, unmanaged: true, volumes: ["scratch"] });
const leaving = () =>
  new Cluster({ workers: 3 }).declare("worker1", { state: "absent" }).declare("worker2", { state: "absent" });
const planWith = (podsAtRisk, settings = {}, cluster = leaving()) =>
  cluster.plan(settings, { api: { ...cluster.observed().api, podsAtRisk } });

test("a drain that would destroy pods lists them, and needs consent that fits only them", () => {
  const pods = [pod("worker1", "a"), pod("worker2", "b"), pod("worker3", "stays")];
  const refused = planWith(pods);
  expect(refused.stages).toEqual([]);
  expect(refused.refusals.map(describeProblem)).toEqual([
    expect.stringMatching(/on worker1, shop\/a .*on worker2, shop\/b /),
  ]);
  const acceptDataLoss = consentOffered(refused);
  expect(acceptDataLoss).not.toContain("stays");
  const [first] = stepsOf(planWith(pods, { acceptDataLoss }), drain);
  expect(first.cordon).toEqual(["worker1", "worker2"]);
  expect(detailsOf([first]).join()).toContain("destroy shop/a");
  const later = planWith([...pods, pod("worker1", "c")], { acceptDataLoss });
  expect(later.refusals.map(describeProblem)).toEqual([expect.stringContaining("pods: on worker1, shop/c ")]);
});

test("consent for pods neither gives nor displaces that for a rebuild of etcd", () => {
  const lost = new Cluster().wipe("master2").wipe("master3");
  const refused = lost.plan({ acceptDataLoss: "pod/shop/a/1" });
  expect(refused.stages).toEqual([]);
  expect(consentOffered(refused)).toMatch(/^pod\/shop\/a\/1,rebuild-/);
  expect(lost.plan({ acceptDataLoss: consentOffered(refused) }).refusals).toEqual([]);
});
