import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { Lab } from "../lab/lab.ts";
import { waitFor } from "../lab/wait.ts";

export interface Load {
  prefix: string;
  /** The keys whose writes etcd acknowledged. Settles once every writer has lost its member. */
  acknowledged: Promise<string[]>;
  /** Ends the writers that still have theirs. */
  stop: () => void;
}

/** Writes to every etcd member from outside the hosts until its power is cut. Returns once the writes are flowing. */
export async function writeLoad(lab: Lab, { pause = 0 } = {}): Promise<Load> {
  const stopper = new AbortController();
  const prefix = `/load/${randomBytes(4).toString("hex")}/`;
  const { cacert, cert, key } = lab.kind.layout.etcdClient;
  const counts = lab.members.map(() => 0);
  const writers = lab.members.map((host, index) => {
    const args = [
      host.address,
      `${prefix}${host.name}/`,
      String(pause),
      ...[cacert, cert, key].map((path) => host.root + path),
    ];
    const onOutput = (text: string) => (counts[index] += text.split(prefix).length - 1);
    return lab.inside([process.execPath, join(import.meta.dirname, "writer.ts"), ...args], {
      onOutput,
      signal: stopper.signal,
    });
  });
  await waitFor("100 acknowledged writes on each member", () => counts.every((count) => count >= 100), { seconds: 60 });
  const acknowledged = Promise.all(writers).then((results) =>
    results.flatMap(({ stdout }) => stdout.match(/.+(?=\n)/g)!),
  );
  return { prefix, acknowledged, stop: () => stopper.abort() };
}

/** Every member holds every acknowledged write. Returns how many there were. */
export async function expectNoneLost(lab: Lab, load: Load) {
  const acknowledged = await load.acknowledged;
  assert.ok(lab.members.length > 0, "no member is running");
  for (const on of lab.members) {
    const present = new Set((await lab.etcdctl(["get", load.prefix, "--prefix", "--keys-only"], { on })).split("\n"));
    const lost = acknowledged.filter((key) => !present.has(key));
    assert.deepEqual(lost, [], `${on.name} lacks ${lost.length} of ${acknowledged.length} acknowledged writes`);
  }
  return acknowledged.length;
}
