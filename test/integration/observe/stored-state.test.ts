import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { storedState } from "../../../provider/observe/stored-state.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";
import { withEtcd } from "../support/real-etcd.ts";

const folder = scratchFolder();
const COMMIT_INTERVAL = 100;

/** A stand-in for a slow link: after each of the first commands, etcd commits `change` three times. */
function slowLink(change) {
  let commands = 0;
  return {
    async run(script) {
      const output = await localShell.run(script);
      for (let left = ++commands <= 2 ? 3 : 0; left > 0; left--) {
        await change();
        await sleep(1.5 * COMMIT_INTERVAL);
      }
      return output;
    },
  };
}

const addLearner = async (etcdctl, urls) =>
  /Member +(\w+) added/.exec(await etcdctl("member", "add", "new", "--learner", `--peer-urls=${urls}`))[1];

test("a real etcd's members are read whole while it takes writes", { timeout: 60_000 }, async () => {
  const data = join(folder, "busy");
  await withEtcd(data, async ({ etcdctl, peer, spare }) => {
    const gone = await addLearner(etcdctl, spare);
    await etcdctl("member", "remove", gone);
    await etcdctl("defrag");
    for (const length of [10, 3000, 9000]) {
      const link = slowLink(() => etcdctl("put", "/registry/load", "x".repeat(length)));
      expect(await storedState(link, { directory: data })).toMatchObject({
        members: [{ peerUrls: [peer] }],
        removed: [gone],
      });
    }
  });
});

test("a member list with a page of its own is read whole while it changes", { timeout: 60_000 }, async () => {
  const data = join(folder, "large");
  await withEtcd(data, async ({ etcdctl, spare }) => {
    let version = 0;
    const urls = () => Array.from({ length: 60 }, (_, at) => spare.replace("127.0.0.1", `127.0.${version}.${at + 1}`));
    const id = await addLearner(etcdctl, urls());
    await etcdctl("defrag");
    const link = slowLink(async () => {
      version++;
      await etcdctl("member", "remove", /^(\w+), unstarted/m.exec(await etcdctl("member", "list"))[1]);
      await addLearner(etcdctl, urls());
      await etcdctl("put", "/registry/load", "x".repeat(3000));
    });
    const { members } = await storedState(link, { directory: data });
    expect(members.map((member) => member.id)).not.toContain(id);
    expect(members.find(({ learner }) => learner).peerUrls.toSorted()).toEqual(urls().toSorted());
  });
});
