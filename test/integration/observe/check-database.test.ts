import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { DamagedData } from "../../../provider/formats/damaged-data.ts";
import { checkDatabase } from "../../../provider/observe/stored-state.ts";
import { ETCD_3_5 } from "../../lab/etcd-versions.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";
import { withEtcd } from "../support/real-etcd.ts";

vi.setConfig({ testTimeout: 120_000 });
const folder = scratchFolder();
const PAGE = 4096;

describe.each([
  ["3.5", ETCD_3_5],
  ["3.6", undefined],
])("a database of a real etcd %s, with three levels, long values and free pages", async (title, version) => {
  const fill = async ({ etcdctl, client }) => {
    await etcdctl("get", "ready");
    const put = (key, value) => ({ request_put: { key: btoa(key), value: btoa(value) } });
    for (let round = 0; round < 12; round++) {
      const success = Array.from({ length: 100 }, (_, at) =>
        put(`key ${round % 8} ${at}`, `value ${round} ${at} `.padEnd(at % 10 === 0 ? 20_000 : 1500, ".")),
      );
      await fetch(`${client}/v3/kv/txn`, { method: "POST", body: JSON.stringify({ success }) });
    }
    await etcdctl("compact", "--physical", "12");
  };
  await withEtcd(join(folder, title), fill, {}, version);
  const database = join(folder, title, "member/snap/db");

  test("passes", async () => {
    await expect(checkDatabase(localShell, database)).resolves.toBeUndefined();
  });

  test.each([1, 2, 3, 55])("fails once the page with value %d is overwritten", async (at) => {
    const bytes = readFileSync(database);
    // A freed page may hold a copy, and a page may run over several.
    for (let found = -1; (found = bytes.indexOf(`value 5 ${at} `, found + 1)) >= 0;) {
      let page = Math.floor(found / PAGE);
      while (bytes.readUInt32LE(page * PAGE) !== page && page > found / PAGE - 20) page--;
      bytes.fill("U", page * PAGE, page * PAGE + 16);
    }
    const path = join(folder, `${title}-${at}.db`);
    writeFileSync(path, bytes);
    await expect(checkDatabase(localShell, path)).rejects.toThrow(DamagedData);
  });
});
