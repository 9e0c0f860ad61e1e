import { expect } from "vitest";
import { INVENTORY, PLAYBOOKS } from "../../lab/kinds/okd/index.ts";
import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import {
  adoptOkd,
  forgetNames,
  inventoryGroups,
  LB,
  M1,
  nodeNamed,
  reservedCpu,
  W1,
  W2,
  W3,
} from "../../support/okd.ts";
import { expectHostsFiles, expectRepair, expectSaid, WORKER } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "OKD stand-in: a scale-up that failed on an unresolved name is finished, and a fresh machine joins",
  { kind: "okd", main: true },
  async ({ lab, operator, log }) => {
    // By hand first: the name goes into every hosts file, but no dnsmasq reads it again.
    const w2 = await lab.addHost(W2, "198.18.1.22");
    for (const name of [M1, W1, LB]) await lab.host(name).run(`echo ${w2.address} ${W2} >>/etc/hosts`);
    const playbook = lab.host(LB).run(`
      sed -i '/^lb$/a new_nodes' ${INVENTORY}
      printf '\n[new_nodes]\n${W2} openshift_node_group_name=node-config-infra # by hand\n' >>${INVENTORY}
      cd ${PLAYBOOKS}; ! ansible-playbook playbooks/openshift-node/scaleup.yml 2>&1`);
    await forgetNames(await lab.addHost(W3, "198.18.1.23"));
    const output = await playbook;
    log.write(output);
    expect(output.match(/RETRYING: .*Approve node certificates when bootstrapping/g)).toHaveLength(30);
    expect(output).toMatch(`Could not find csr for nodes: ${W2}`);

    const request = await w2.run(
      "openssl req -new -newkey ed25519 -nodes -keyout /dev/null -subj /O=system:nodes/CN=system:node:stranger",
    );
    const spec = { request: btoa(request), usages: ["digital signature", "key encipherment", "client auth"] };
    const stranger = {
      apiVersion: "certificates.k8s.io/v1beta1",
      kind: "CertificateSigningRequest",
      metadata: { name: "stranger" },
      spec,
    };
    await lab.kubectl(["create", "--validate=false", "-f", "-"], { input: JSON.stringify(stranger) });

    const subject = "openssl x509 -noout -subject -in /etc/origin/node/certificates/kubelet-client-current.pem";
    expect.soft(await lab.host(M1).run(subject)).toMatch("system:admin");
    await adoptOkd(lab, operator);
    expect(Object.keys(operator.config["kubemend:nodes"]).sort()).toEqual([LB, M1, W1, W2]);
    operator.declare(W3, { ...WORKER, labels: { zone: "b" }, systemReserved: { cpu: "200m", memory: "100Mi" } });
    const before = await lab.host(LB).readFile(INVENTORY);
    expectSaid(
      await expectRepair(lab, operator, BUILT_IN_DATA, { nodes: [M1, W1, W2, W3] }),
      "tested against a stand-in",
      `The DNS of ${M1} does not resolve ${W2}`,
      "| TASK [Approve node certificates when bootstrapping]",
    );

    await expectHostsFiles(lab);
    expect(await lab.host(W3).readFile("/etc/hostname")).toBe(`${W3}\n`);
    expect(await inventoryGroups(lab)).toEqual({ masters: [M1], etcd: [M1], lb: [LB], nodes: [M1, W1, W2, W3] });
    expect((await lab.host(LB).readFile(INVENTORY)).split("\n")).toEqual(expect.arrayContaining(before.split("\n")));
    expect((await nodeNamed(lab, W2)).metadata.labels).toMatchObject({ "node-role.kubernetes.io/infra": "true" });
    expect((await nodeNamed(lab, W3)).metadata.labels).toMatchObject({
      "node-role.kubernetes.io/compute": "true",
      zone: "b",
    });
    await waitFor("the reservation", async () => expect(await reservedCpu(lab, W3)).toBe(200), { seconds: 20 });
    expect(await reservedCpu(lab, W1)).toBe(0);
    expect(await lab.kubectl(["get", "csr", "stranger"])).toMatch("Pending");
  },
);
