// A cluster of the kind `lone` with many light workers.
import assert from "node:assert/strict";
import type { Lab } from "../lab/lab.ts";
import { LightHosts } from "../lab/light/index.ts";
import { waitFor } from "../lab/wait.ts";
import { moveEveryHost } from "./incidents.ts";
import type { Operator } from "./operator.ts";
import { WORKER } from "./outcomes.ts";

/** Every Node is Ready at its host's address. */
async function expectRegistered(lab: Lab, { hosts }: LightHosts) {
  const fields = `{.metadata.name} {.status.addresses[?(@.type=="InternalIP")].address} {.status.conditions[?(@.type=="Ready")].status}`;
  const found = await lab.kubectl(["get", "nodes", `-o=jsonpath={range .items[*]}${fields},{end}`]);
  const wanted = [...lab.nodes, ...hosts].map(({ name, address }) => `${name} ${address} True`);
  assert.deepEqual(found.split(",").filter(Boolean).sort(), wanted.sort());
}

function declare(operator: Operator, { hosts }: LightHosts) {
  operator.declareAll();
  operator.edit(({ "kubemend:nodes": nodes }) => {
    for (const { name, address, hostKey } of hosts) nodes[name] = { ...nodes[name], ...WORKER, address, hostKey };
  });
}

/** Adds light workers to the cluster and to its stack. */
export async function addCrowd(lab: Lab, operator: Operator, count: number) {
  await operator.adopt(lab.hosts);
  const crowd = new LightHosts(lab);
  await crowd.start(count, lab.host("w1"));
  await waitFor("the light hosts' Nodes", () => expectRegistered(lab, crowd), { seconds: 60, pause: 2000 });
  declare(operator, crowd);
  return crowd;
}

/** Moves every host, and declares that. */
export async function moveCrowd(lab: Lab, operator: Operator, crowd: LightHosts) {
  await Promise.all([moveEveryHost(lab), crowd.move()]);
  await crowd.connectMasters();
  declare(operator, crowd);
}

export async function expectCrowdMoved(lab: Lab, crowd: LightHosts) {
  await expectRegistered(lab, crowd);
  const wanted = [...lab.nodes, ...crowd.hosts].map(({ name, address }) => `${address} ${name}`);
  for (const host of crowd.hosts) {
    const entries = crowd.fileOf(host, "etc/hosts").split("\n");
    assert.deepEqual(
      wanted.filter((entry) => !entries.includes(entry)),
      [],
      `missing from /etc/hosts on ${host.name}`,
    );
  }
}
