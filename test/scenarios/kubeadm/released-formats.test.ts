import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { causeIncident, FIXTURES, plant, readFixture, REGISTRY, STORAGE } from "../../support/formats.ts";
import { expectFailure, expectRepair, expectSaid, expectUntouched } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

for (const release of readdirSync(FIXTURES)) {
  scenario(
    `${release}: its Pulumi state opens with nothing replaced, and its interrupted run is rolled back and resumed`,
    { kind: "lone", main: true },
    async ({ lab, operator }) => {
      const folder = join(FIXTURES, release);
      const w1 = lab.host("w1");
      const moveWorker = (address: string) => w1.reboot(address).then(() => operator.declare(w1));
      const hostsFiles = () => Promise.all(lab.hosts.map((host) => host.readFile("/etc/hosts")));
      await plant(lab, join(folder, "settled"));
      await operator.adopt(lab.hosts);
      const importState = async (name: string) => {
        writeFileSync(join(operator.folder, "state.json"), await readFixture(lab, join(folder, name)));
        await operator.pulumi("stack", "import", "--file", "state.json");
      };
      await importState("state.json");
      // An `up` adds its notes for a later repair, which that release did not write.
      const upgrade = async () => {
        for (const { output } of [await operator.preview(), await operator.up()])
          expect(output).not.toMatch(/replac|delet|\[1\//);
        await operator.expectSettled();
      };
      await expectUntouched(lab.hosts, upgrade, { except: "kubemend" });

      const old = w1.address;
      await causeIncident(lab, operator);
      const moved = w1.address;
      const before = await hostsFiles();
      await plant(lab, join(folder, "interrupted"));
      expect(await hostsFiles()).not.toEqual(before);
      await moveWorker(old);
      expectSaid(await operator.kubemend("rollback", "--yes"), ": interrupted.", "/etc/hosts");
      expect(await hostsFiles()).toEqual(before);

      await plant(lab, join(folder, "interrupted"));
      await importState("interrupted-state.json");
      await moveWorker(moved);
      await expectRepair(lab, operator, BUILT_IN_DATA);
      for (const hosts of await hostsFiles()) expect(hosts).toContain(`${REGISTRY} storage\n${STORAGE} registry\n`);

      await lab.host("m1").run(`sed -i 's/"version":[0-9]*/"version":999/' /var/lib/kubemend/runs/*/journal.jsonl`);
      expectFailure(await operator.try.kubemend("rollback", "--yes"), "newer kubemend");
    },
  );
}
