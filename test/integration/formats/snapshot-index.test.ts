import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { EtcdClient } from "../../../provider/clients/etcd.ts";
import { readValues, SnapshotIndex } from "../../../provider/formats/snapshot-index.ts";
import { ETCD_3_3, ETCD_3_7 } from "../../lab/etcd-versions.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { withEtcd } from "../support/real-etcd.ts";

const folder = scratchFolder();

function* inPieces(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

function indexOf(bytes, size = 70_001) {
  const index = new SnapshotIndex();
  for (const piece of inPieces(bytes, size)) index.add(piece);
  const { keys, revision } = index.finish();
  return { keys: [...keys()], revision };
}

/** Large values that are overwritten, deleted and compacted away leave free pages that look like live ones. */
async function churn(etcd) {
  const truth = new Map();
  for (let round = 0; round < 6; round++) {
    for (let at = 0; at < 60; at++) {
      const [key, value] = [
        `/registry/things/${(at * (round + 1)) % 90}`,
        randomBytes(at % 10 === round ? 900_000 : at * 97),
      ];
      await etcd.put(Buffer.from(key), value);
      truth.set(key, value);
    }
    for (const key of [...truth.keys()].filter((_, at) => at % 7 === round)) {
      await etcd.etcdctl("del", key);
      truth.delete(key);
    }
    if (round % 2 === 0) await etcd.compact();
  }
  return truth;
}

test.each([undefined, `${ETCD_3_3}/bin`, ETCD_3_7])(
  "a snapshot of etcd %s gives just the keys and values that etcd has",
  async (version) => {
    const path = join(folder, `${parseFloat(version)}.db`);
    const [truth, revision] = await withEtcd(
      join(folder, `data-${parseFloat(version)}`),
      async ({ client, etcdctl }) => {
        await etcdctl("get", "health");
        const etcd = new EtcdClient({ host: "127.0.0.1", port: Number(new URL(client).port) }, undefined, 20);
        const written = await churn(Object.assign(etcd, { etcdctl }));
        await etcdctl("snapshot", "save", path);
        return [written, await etcd.quorumRead().finally(() => etcd.close())];
      },
      {},
      version,
    );
    const bytes = readFileSync(path);
    const { keys, revision: found } = indexOf(bytes);
    expect([keys.map(({ key }) => key).sort(), found]).toEqual([[...truth.keys()].sort(), revision]);
    expect(indexOf(bytes, 4096).keys).toEqual(keys);
    const values = await readValues(Readable.from(inPieces(bytes, 50_000)), keys);
    expect([...truth].filter(([key, value]) => !value.equals(values.get(key))).map(([key]) => key)).toEqual([]);

    const page = Math.floor(keys.find(({ length }) => length > 0 && length < 500).offset / 4096) * 4096;
    expect(() => indexOf(Buffer.from(bytes).fill(0x55, Math.max(8192, page - 4 * 2 ** 20), page + 4096))).toThrow(
      "is damaged",
    );
  },
);

test("bytes that are no database are named as damaged", () => {
  for (const bytes of [Buffer.alloc(0), Buffer.alloc(3 * 2 ** 20), randomBytes(3 * 2 ** 20)])
    expect(() => indexOf(bytes)).toThrow("is damaged");
});
