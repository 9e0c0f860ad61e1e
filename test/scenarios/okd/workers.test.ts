import { expect } from "vitest";
import { INVENTORY } from "../../lab/kinds/okd/index.ts";
import type { Lab } from "../../lab/lab.ts";
import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { savedByRuns } from "../../support/inspect.ts";
import { adoptOkd, forgetNames, inventoryGroups, LB, M1, reservedCpu, W1, W2 } from "../../support/okd.ts";
import {
  about,
  expectFailure,
  expectRefusal,
  expectRepair,
  expectSaid,
  expectUntouched,
  markAbsent,
  WORKER,
} from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const RECORDS = "/etc/dnsmasq.d/cluster.conf";

/** Takes the names out of the hosts files, and has a dnsmasq on the balancer serve them. */
async function useCentralDns(lab: Lab) {
  const server = lab.host(LB);
  const records = lab.hosts.map(({ name, address }) => `address=/${name}/${address}\n`);
  await server.writeFile(RECORDS, `no-resolv\nlocal=/okd.lab/\n${records.join("")}`);
  await server.run("systemctl enable -q --now dnsmasq; echo 127.0.0.1 localhost >/etc/hosts");
  for (const host of lab.nodes) {
    await host.run(`
      echo 127.0.0.1 localhost >/etc/hosts
      echo nameserver ${server.address} >/etc/origin/node/resolv.conf
      echo server=${server.address} >/etc/dnsmasq.d/origin-upstream-dns.conf
      systemctl restart dnsmasq`);
  }
}

scenario(
  "OKD stand-in: with a central dnsmasq, a worker is refused, fails, resumes, and then takes another's place",
  { kind: "okd" },
  async ({ lab, operator }) => {
    const [m1, w1, lb] = [M1, W1, LB].map((name) => lab.host(name));
    await useCentralDns(lab);
    // Only ops has a key for Ansible, and the inventory was saved on Windows.
    await lb.run(`
      install -o ops -m 600 /root/.ssh/id_ed25519 /home/ops/.ssh; rm /root/.ssh/id_ed25519
      sed -i 's/$/\\r/' ${INVENTORY}; chmod 644 ${INVENTORY}`);
    await adoptOkd(lab, operator, "ops");
    const w2 = await forgetNames(await lab.addHost(W2, "198.18.1.22"));
    operator.declare(W2, { ...WORKER, nodeGroup: "node-config-gpu" });

    // The hosts share the machine's clock, so this one only tells a wrong time.
    await w2.writeFile("/usr/local/sbin/date", `#!/bin/sh\nexec /bin/date -d '-5 min' "$@"\n`);
    await w2.run("chmod +x /usr/local/sbin/date");
    await lb.run(`printf '[new_nodes]\\r\\nw9.okd.lab\\r\\n' >>${INVENTORY}`);
    await expectUntouched([m1, w2, lb], () =>
      expectRefusal(
        operator,
        about(W2, "its clock is \\d+ s off"),
        "has w9.okd.lab in [new_nodes]",
        about(W2, "no node group node-config-gpu"),
      ),
    );
    await w2.run("rm /usr/local/sbin/date");
    await lb.run(`sed -i /^w9/d ${INVENTORY}`);
    operator.declare(W2, { nodeGroup: undefined });

    await w2.run("mv /root/.ssh/authorized_keys /root/keys");
    operator.declare(W1, { kubeReserved: { cpu: "300m" } });
    expectFailure(
      await operator.try.up(),
      `failed at the task "Gather Cluster facts" on ${W2}`,
      "Ansible cannot log in there",
    );
    await w2.run("mv /root/keys /root/.ssh/authorized_keys");
    expectSaid(await operator.up(), `${W2} is in [new_nodes]`);
    expect.soft(await lb.readFile(RECORDS)).toMatch(`address=/${W2}/${w2.address}`);
    expect.soft(await w2.readFile("/etc/origin/node/resolv.conf")).toMatch(`nameserver ${lb.address}`);
    // A restart of the sync undoes any setting that is only in the node's own file.
    await w1.run("rm /etc/origin/node/node-config.yaml; systemctl restart stand-in-sync");
    await waitFor("the sync", () => w1.run("grep cpu=300m /etc/origin/node/node-config.yaml"), { seconds: 20 });
    await waitFor("the reservation", async () => expect(await reservedCpu(lab, W1)).toBe(300), { seconds: 20 });

    // Both of these would send the uninstall to Ansible's own machine. The first is overruled, and the second is noticed.
    const variables = `/etc/ansible/host_vars/${W1}`;
    await lb.run(`
      mkdir -p /root/.kube /etc/ansible/host_vars
      printf 'ansible_connection: local\nansible_ssh_extra_args: -o HostName=${lb.address}\n' >${variables}
      chmod -R a+rX /etc/ansible/host_vars`);
    markAbsent(operator, W1);
    expectFailure(await operator.try.up(), "Check that Ansible has reached the host that leaves, and no other");
    await lb.run(`sed -i /HostName/d ${variables}`);
    await expectRepair(lab, operator, BUILT_IN_DATA, { nodes: [M1, W2] });
    expect.soft(lb.has("/root/.kube")).toBe(true);
    expect.soft([m1, w1, w2].map((host) => host.has("/etc/origin"))).toEqual([true, false, true]);
    // The run that was stopped had saved them too.
    expect.soft(await savedByRuns([w1], "uninstalled/origin/node/node-config.yaml")).toHaveLength(2);
    expect.soft(await inventoryGroups(lab)).toEqual({ masters: [M1], etcd: [M1], lb: [LB], nodes: [M1, W2] });
    expect.soft(await lb.readFile(INVENTORY)).not.toMatch(/w1|[^\r]\n/);
    expect.soft(await lb.run("ls -A /etc/ansible")).not.toMatch("kubemend");
    expect.soft(await m1.run(`getent hosts ${W1} || true`)).toBe("");
    expect.soft(await lab.kubectl(["get", "configmaps", "-n", "openshift-node"])).not.toMatch(W1);

    await w2.addAddress("198.18.1.32");
    await w2.removeAddress("198.18.1.22");
    operator.declare(W2);
    await expectRefusal(operator, "198.18.1.22 => 198.18.1.32", "add a freshly installed machine under a new name");
    await m1.run("mkdir /etc/machine-config-daemon");
    await expectRefusal(operator, about(M1, "set up by OKD 4.*Its own operators"));
  },
);
