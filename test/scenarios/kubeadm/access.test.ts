import { expect } from "vitest";
import { run } from "../../lab/process.ts";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { about, expectRefusal, expectRepair } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const PASSWORD = `it's "$secret" 100%`;

scenario(
  "a worker behind a jump host, with passwords for login and sudo, moves while its master forbids forwarding",
  { kind: "lone" },
  async ({ lab, operator, log }) => {
    const [m1, w1] = [lab.host("m1"), lab.host("w1")];
    const gate = await lab.addHost("gate", "198.18.3.9", { plain: true });
    await operator.adopt([m1]);
    await m1.run("echo 'AllowTcpForwarding no' >/etc/ssh/sshd_config.d/closed.conf; systemctl restart ssh");
    await w1.run("chpasswd; rm /home/ops/.ssh/authorized_keys", { input: `ops:${PASSWORD}\n` });
    await w1.writeFile("/etc/sudoers.d/ops", "ops ALL=(ALL) ALL\n");
    await w1.writeFile("/etc/ssh/sshd_config.d/gate.conf", `AllowUsers ops@${gate.address}\n`);
    await w1.reboot("198.18.3.51");

    const jump = { host: gate.address, user: "root", privateKeyPath: lab.identity, hostKey: gate.hostKey() };
    operator.declare(w1, { ssh: { user: "ops", jump } });
    await expectRefusal(operator, about("w1", "the login as ops"));
    const secret = ["pulumi", "config", "set", "--secret", "--path", "kubemend:nodes.w1.ssh.password"];
    await operator.run(secret, { input: PASSWORD });

    await expectRepair(lab, operator, BUILT_IN_DATA);
    await operator.pulumi("refresh", "--yes", "--expect-no-changes");
    const places = [`${operator.folder}/state`, operator.stackFile, log.folder];
    const kept = await run(["find", ...places, "-type", "f", "-exec", "cat", "{}", "+"]);
    expect(kept).toContain("198.18.3.51");
    expect(kept).not.toContain("$secret");
  },
);
