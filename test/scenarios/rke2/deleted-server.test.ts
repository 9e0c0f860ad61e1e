import { expect } from "vitest";
import { CONFIG, DATA } from "../../lab/kinds/rke2/index.ts";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { savedByRuns } from "../../support/inspect.ts";
import { expectRepair, expectSaid } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";
import { deleteServer, expectStarted, settingsOf } from "./incidents.ts";

const SNAPSHOT = `${DATA}/server/db/snapshots/etcd-snapshot-s2-1`;

scenario(
  "RKE2 stand-in: a server whose Node was deleted rejoins",
  { kind: "rke2", main: true },
  async ({ lab, operator }) => {
    const s2 = lab.host("s2");
    await s2.writeFile(SNAPSHOT, "kept");
    const settings = await settingsOf(s2);
    await deleteServer(lab, s2, "s1");
    // As on a disk of its own.
    await s2.run(`mount --bind ${DATA}/server/db ${DATA}/server/db`);

    await operator.adopt(["s1", "s2"]);
    expect(Object.keys(operator.config["kubemend:nodes"]).sort()).toEqual(["a1", "s1", "s2"]);
    expectSaid(
      await operator.preview(),
      "tested against a stand-in",
      /s2 cannot start: its etcd member was removed.*Node is deleted/,
    );
    await expectRepair(lab, operator, BUILT_IN_DATA, { recreated: ["s2"] });

    await expectStarted(s2);
    expect(await settingsOf(s2)).toBe(settings);
    expect(settings).toContain(CONFIG);
    expect(await s2.readFile(SNAPSHOT)).toBe("kept");
    await s2.run(`mountpoint ${DATA}/server/db`);
    expect(await savedByRuns([s2], "etcd-set-aside.*/member/wal")).toHaveLength(1);
  },
);
