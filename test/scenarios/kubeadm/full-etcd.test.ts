import { expect } from "vitest";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { expectRepair, expectSaid } from "../../support/outcomes.ts";
import { expectEtcdHasRoom, fillEtcd, QUOTA } from "../../support/repairs.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "etcd fills its quota with history, and is compacted, defragmented and disarmed",
  { kind: "ha", power: "off", main: true },
  async ({ lab, operator }) => {
    const limit = `s,^\\( *- \\)etcd$,&\\n\\1--quota-backend-bytes=${QUOTA},`;
    for (const name of ["m1", "m2", "m3"])
      await lab.host(name).run(`sed -i '${limit}' /etc/kubernetes/manifests/etcd.yaml`);
    await lab.powerOnAll();
    await lab.waitUntilWorking();
    await operator.adopt(lab.hosts);
    const on = lab.host("m1");
    await fillEtcd(lab);

    const result = await expectRepair(lab, operator, BUILT_IN_DATA);
    expectSaid(result, "etcd's database has reached its quota");
    await expectEtcdHasRoom(lab);
    // The file is no measure, since bbolt grows it 16 MiB ahead.
    const statuses = JSON.parse(await lab.etcdctl(["endpoint", "status", "--cluster", "-w", "json"], { on }));
    expect(statuses.map(({ Status }) => Status.dbSize < QUOTA / 2)).toEqual([true, true, true]);
  },
);
