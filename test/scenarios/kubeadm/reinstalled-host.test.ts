import { expect } from "vitest";
import { writeData } from "../../support/checks.ts";
import { about, expectFailure, expectRefusal, expectRepair, expectSaid } from "../../support/outcomes.ts";
import { STACK } from "../../support/project.ts";
import { scenario } from "../../support/scenario.ts";

const SETTINGS = "/etc/containerd/config.toml";
const DROP_IN = "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf";
const RESOLVED = "/run/systemd/resolve/resolv.conf";
const TOKEN_KEY = "/etc/kubernetes/pki/sa.key";
const SYSTEMD_DRIVER = `[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
SystemdCgroup = true`;

scenario(
  "a reinstalled master is refused while its runtime or firewall would fail it, or its siblings' keys differ",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m1, m2, m3] = lab.masters;
    const data = await writeData(lab);
    await m2.wipe();
    await operator.adopt(lab.hosts);
    const members = await lab.etcdctl(["member", "list"], { on: m1 });

    await m1.run(`cp -a ${TOKEN_KEY} /root/sa.key; openssl genrsa -out ${TOKEN_KEY} 2048`);
    await m2.run(`
      cp ${SETTINGS} /root/config.toml; echo 'disabled_plugins = ["cri"]' >${SETTINGS}; systemctl restart containerd
      rm ${DROP_IN}; systemctl daemon-reload
      iptables -A INPUT -p tcp --dport 2380 -j REJECT`);
    await expectRefusal(
      operator,
      about("m2", "m1 and m3 differ in the key that signs service accounts' tokens.* no majority"),
      `On m1, ${TOKEN_KEY} is not the key of`,
      about("m2", "containerd's CRI plugin is off"),
      about("m2", "m1 cannot connect to etcd's peer port 2380 on m2"),
    );

    await m1.run(`cp -a /root/sa.key ${TOKEN_KEY}`);
    await m2.run(`
      { cat /root/config.toml; echo '${SYSTEMD_DRIVER}'; } >${SETTINGS}; systemctl restart containerd
      iptables -D INPUT -p tcp --dport 2380 -j REJECT`);
    const dropping = `INPUT -s ${m2.address} -p tcp --dport 2380 -j DROP`;
    await m3.run(`iptables -I ${dropping}`);
    const status = await operator.try.kubemend("status", "--stack", STACK);
    expectFailure(
      status,
      "containerd uses the cgroup driver systemd",
      "m2 cannot connect to etcd's peer port 2380 on m3",
    );
    expect.soft(status.output).not.toMatch(/CRI plugin|majority|2380 on m[12]/);
    expect(await lab.etcdctl(["member", "list"], { on: m1 })).toBe(members);
    expect(await m2.run("ss -Hltn sport = :2380")).toBe("");

    await m3.run(`iptables -D ${dropping}`);
    await m2.run(`cp /root/config.toml ${SETTINGS}; systemctl restart containerd`);
    await m1.run(`
      install -D /etc/resolv.conf ${RESOLVED}
      sed -i -e '/^resolvConf:/d' -e '$a resolvConf: ${RESOLVED}' /var/lib/kubelet/config.yaml`);
    const result = await expectRepair(lab, operator, data);
    expectSaid(result, `name servers come from /etc/resolv.conf, not ${RESOLVED}`);
    // No package owns the lab's kubelet, so what its unit lacks is copied.
    expect(await m2.readFile(DROP_IN)).toBe(await m1.readFile(DROP_IN));
    expect.soft(result.output).not.toMatch(/could not be|is not known/);
  },
);
