import { expect } from "vitest";
import { addCrowd, expectCrowdMoved, moveCrowd } from "../../support/crowd.ts";
import { scenario } from "../../support/scenario.ts";
import { countSsh } from "../../support/ssh-count.ts";

scenario(
  "forty light workers with stand-in kubelets move, through one jump host with sshd's default limits",
  { kind: "lone" },
  async ({ lab, operator }) => {
    const crowd = await addCrowd(lab, operator, 40);
    const counts = await countSsh(operator, () => operator.preview());
    for (const { name, address } of [...lab.hosts, ...crowd.hosts]) {
      // Of more than 32 workers, one may hang up between its reading and its calls.
      expect(counts[address].logins, name).toBeOneOf(name === "m1" ? [1] : [1, 2]);
      expect(counts[address].commands, name).toBeOneOf([1, 2, 3]);
    }

    await moveCrowd(lab, operator, crowd);
    const gate = await lab.addHost("gate", "198.18.3.9", { plain: true });
    const jump = { host: gate.address, user: "root", privateKeyPath: lab.identity, hostKey: gate.hostKey() };
    operator.edit((config) => (config["kubemend:ssh"].jump = jump));
    await operator.up();
    await expectCrowdMoved(lab, crowd);
    const log = await gate.run("journalctl -q -o cat -u ssh");
    expect(log.match(/Accepted publickey/g)!.length).toBeGreaterThan(40);
    expect(log).not.toContain("MaxStartups");
  },
);
