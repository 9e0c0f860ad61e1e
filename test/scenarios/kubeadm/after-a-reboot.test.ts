import { expect } from "vitest";
import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA, expectData, writeData } from "../../support/checks.ts";
import {
  acceptPutBack,
  awaitLog,
  disabling,
  expectCauses,
  manageOnce,
  MANIFESTS,
  STAND_IN_SWAP,
  STAND_IN_UNLOADED_MODULE,
  whileOff,
} from "../../support/faults.ts";
import { about, expectFailure, expectRepair, expectSaid, expectUntouched } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const SERIES = { kind: "ha", series: "hosts" };

scenario(
  "swap and a module, both stand-ins, forwarding, images and a deleted Node come back, last through a reboot, and can be rolled back",
  SERIES,
  async ({ lab, operator }) => {
    const [m1, m2, m3, w1] = lab.hosts;
    await manageOnce(lab, operator);
    // An `up` with nothing to do notes these labels too.
    const data = await writeData(lab);
    await operator.up();
    const hasModule = (await m3.run("cat /proc/sys/net/bridge/bridge-nf-call-iptables || true")) === "1\n";

    await lab.kubectl(["delete", "node", "m3"]);
    await whileOff(w1, STAND_IN_SWAP);
    await m2.run("ctr -n k8s.io images rm $(ctr -n k8s.io images ls -q | grep -E 'busybox|kube-scheduler')");
    await m2.reboot();
    await m1.run("sysctl -w net.ipv4.ip_forward=0");
    if (hasModule) await m1.run(STAND_IN_UNLOADED_MODULE);
    await Promise.all([awaitLog(w1, "swap on is not supported"), awaitLog(m2, "sandbox image")]);

    await expectCauses(operator, ["SwapOn w1", "ImageMissing m2", "KernelSettingLost m1", "NodeDeleted m3"]);
    await expectRepair(lab, operator, data);
    const forwards = "sysctl -qw net.ipv4.ip_forward=0; sysctl -p /etc/sysctl.d/*kubemend-ipv4.conf";
    expect(await m1.run(forwards)).toContain("ip_forward = 1");
    expect(m1.has("/etc/modules-load.d/kubemend.conf")).toBe(hasModule);
    await w1.reboot();
    expect(await w1.readFile("/proc/swaps")).toBe("Filename\n");

    await operator.kubemend("rollback", "--yes");
    expect(await w1.readFile("/etc/fstab")).toMatch(/^\/swap.img/m);
    expect(await m1.run("ls /etc/sysctl.d /etc/modules-load.d")).not.toContain("kubemend");
    await expectData(lab, data, m1);
    await operator.up();
  },
);

scenario(
  "flags and a mount that keep components from starting are put back once the stack says so, and the rest is repaired before",
  SERIES,
  async ({ lab, operator }) => {
    const [m1, m2, m3, w1, lb] = lab.hosts;
    await manageOnce(lab, operator);
    const manifests = () => Promise.all([m1, m2].map((host) => host.run(`cat ${MANIFESTS}/*`)));
    const before = await manifests();
    await m1.run(`sed -i 's/--authorization-mode/--authorisation-mode/' ${MANIFESTS}/kube-apiserver.yaml`);
    await m2.run(
      `sed -i 's,mountPath: /etc/kubernetes/audit-policy.yaml,mountPath: /policy.yaml,' ${MANIFESTS}/kube-apiserver.yaml`,
    );
    // Without its notes, this host has only its siblings to compare with.
    await m3.run(
      `rm /var/lib/kubemend/working.json; sed -i 's/--leader-elect/--leader-elekt/' ${MANIFESTS}/kube-scheduler.yaml`,
    );
    await w1.run(
      `sed -i 's/ARGS="/&--network-plugin=cni /' /var/lib/kubelet/kubeadm-flags.env; sleep 1; systemctl restart kubelet`,
    );
    for (const host of [m1, m2])
      await host.run("systemctl stop kubelet; pkill -KILL -x kube-apiserver; systemctl start kubelet");
    await Promise.all([
      awaitLog(m1, "unknown flag"),
      awaitLog(m2, "audit-policy.yaml: no such"),
      awaitLog(m3, "unknown flag"),
      awaitLog(w1, "unknown flag"),
    ]);
    await lb.run("systemctl disable --now haproxy");

    const first = await operator.try.up();
    expectFailure(
      first,
      about("m1", `kube-apiserver does not start with line \\d+ of ${MANIFESTS}/kube-apiserver.yaml.*unknown flag`),
      "+ - --authorization-mode=Node,RBAC",
      "+ - mountPath: /etc/kubernetes/audit-policy.yaml",
      "+ - --leader-elect=true",
      about("w1", "kubelet does not start with line 1 of /var/lib/kubelet/kubeadm-flags.env"),
      "4 problems are left to you",
    );
    await lb.run("systemctl is-active haproxy");
    expect(await m1.readFile(`${MANIFESTS}/kube-apiserver.yaml`)).toContain("authorisation");

    acceptPutBack(operator, first);
    await expectRepair(lab, operator, BUILT_IN_DATA);
    expect(await manifests()).toEqual(before);
    await m3.run("pgrep -x kube-scheduler");
  },
);

scenario(
  "a closed port, a runtime without CRI, a full disk, a version skew and an unknown fault are named, and nothing is restarted",
  SERIES,
  async ({ lab, operator }) => {
    const [m1, m2, m3, w1] = lab.hosts;
    await manageOnce(lab, operator);
    await m3.run(`
      iptables -I INPUT -p tcp --dport 2380 -j REJECT --reject-with tcp-reset
      iptables -I OUTPUT -p tcp --dport 2380 -j REJECT --reject-with tcp-reset`);
    await w1.run(
      `sed -i '1a disabled_plugins = ["io.containerd.grpc.v1.cri"]' /etc/containerd/config.toml; systemctl restart containerd kubelet`,
    );
    await w1.run("mkdir -p /var/lib/etcd; mount -t tmpfs -o size=1m full /var/lib/etcd");
    await m1.run(`
      systemctl stop kubelet; pkill -KILL -x kube-scheduler; while pgrep -x kube-scheduler; do sleep 0.1; done
      printf 'defaults\n timeout client 1s\nfrontend squatter\n bind 127.0.0.1:10259\n' >/run/squatter.cfg
      systemd-run haproxy -db -f /run/squatter.cfg; sleep 1; systemctl start kubelet`);
    // A stand-in for a newer package. The kubelet that runs stays the one that it was.
    await m2.run(
      "rm /usr/bin/kubelet; printf '#!/bin/sh\\necho Kubernetes v1.36.0\\n' | install /dev/stdin /usr/bin/kubelet",
    );
    await Promise.all([awaitLog(m1, "address already in use"), awaitLog(w1, "unknown service")]);
    await waitFor("m3 to give up", () =>
      lab.expectApiServerReady(m3).then(
        () => false,
        () => true,
      ),
    );

    const refuse = async () =>
      expectFailure(
        await operator.try.up(),
        about("m3", "port 2380, but m1 and m2 cannot connect.*firewall-cmd"),
        about("w1", "line 2 of /etc/containerd/config.toml disables it"),
        about("w1", "the disk of /var/lib/etcd is full: 1 MiB are free"),
        about("m1", "kube-scheduler does not start, for no cause that kubemend knows.*address already in use"),
        about("m2", "its kubelet is v1.36.0, and the API servers are v1.34"),
        "Nothing was changed",
      );
    const servers = () => Promise.all([m1, m2, m3].map((host) => host.run("pgrep -x etcd")));
    const before = await servers();
    await expectUntouched([m1, m2, m3, w1], refuse, { except: "processes" });
    expect(await servers()).toEqual(before);
  },
);

scenario(
  "keepalived is started where it was disabled, and the endpoint is back",
  { kind: "external", power: "off" },
  async ({ lab, operator }) => {
    const masters = ["m1", "m2", "m3"].map((name) => lab.host(name));
    for (const master of masters) await master.run(disabling("keepalived"));
    await lab.powerOnAll();
    await operator.adopt(lab.hosts);
    expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), about("m2", "keepalived, which holds the endpoint"));
    for (const master of masters) await master.run("systemctl is-enabled keepalived");
  },
);
