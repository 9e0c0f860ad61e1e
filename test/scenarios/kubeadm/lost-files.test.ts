import { expect } from "vitest";
import { ageCertificates } from "../../support/ageing.ts";
import { BUILT_IN_DATA, expectWorking } from "../../support/checks.ts";
import { awaitLog, manageOnce, MANIFESTS, whileOff } from "../../support/faults.ts";
import { memberIds } from "../../support/inspect.ts";
import { about, expectRepair, expectSaid } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const PKI = "/etc/kubernetes/pki";
const LONE = { kind: "lone", series: "only master" };

scenario(
  "a running master loses its PKI, and others single files: just those come back, and every member keeps its id",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m1, m2, m3, w1] = lab.hosts;
    await operator.adopt(lab.hosts);
    const ids = await memberIds(lab);
    const untouched = () => m2.run(`cd ${PKI}; sha256sum apiserver.key etcd/* sa.*; pgrep -x etcd`);
    const before = await untouched();
    await m1.run(`rm -r ${PKI}`);
    await m2.run(`cp ${PKI}/front-proxy-client.crt ${PKI}/apiserver.crt; : >/etc/kubernetes/scheduler.conf`);
    await m3.run(`echo '{ not: yaml' >/var/lib/kubelet/config.yaml; systemctl restart kubelet`);
    await w1.run("rm /etc/kubernetes/kubelet.conf; systemctl restart kubelet");

    const result = await expectRepair(lab, operator, BUILT_IN_DATA);
    expectSaid(result, about("m2", "apiserver.crt does not fit its key"), about("w1", "kubelet.conf is missing"));
    expect.soft(result.output).not.toContain("blank");
    expect(await memberIds(lab)).toEqual(ids);
    expect(await untouched()).toBe(before);
    expect(await m1.run(`stat -c %a ${PKI}/{ca,sa,etcd/ca,apiserver}.key`)).toBe("600\n".repeat(4));
    await m1.reboot();
    await expectWorking(lab, BUILT_IN_DATA);
  },
);

scenario(
  "the only master gets its manifests from the last up, and its CAs from the last backup",
  LONE,
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    await manageOnce(lab, operator);
    await operator.kubemend("backup");
    await whileOff(m1, `rm -r ${PKI} ${MANIFESTS}/{etcd,kube-apiserver}.yaml /etc/kubernetes/admin.conf`);
    expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), /ca.key: put back from \S+.kubemend-backup/);
  },
);

scenario("processes that hold what was renewed by hand restart, and no other", LONE, async ({ lab, operator }) => {
  const m1 = lab.host("m1");
  await manageOnce(lab, operator);
  const others = () => m1.run("pgrep -x 'etcd|kube-apiserver'");
  const before = await others();
  await m1.run("sleep 6; kubeadm certs renew all");
  expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), "kube-scheduler still holds the certificate");
  expect(await others()).toBe(before);
});

scenario(
  "CAs that have expired are extended, and tokens and certificates keep working",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m1] = lab.masters;
    const token = (await lab.kubectl(["create", "token", "default"])).trim();
    await lab.powerOffAll();
    const nodes = lab.hosts.filter(({ name }) => name !== "lb");
    await ageCertificates(m1, nodes, "/etc/kubernetes /root/.kube", -3, { ofAuthorities: true });
    const leaves = () => m1.run(`cat ${PKI}/*.key ${PKI}/apiserver.crt`);
    const before = await leaves();
    await lab.powerOnAll();
    await awaitLog(m1, "certificate has expired");
    await operator.adopt(lab.hosts);

    expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), `The CA ${PKI}/ca.crt expired on`);
    expect(await leaves()).toBe(before);
    const extended = await m1.readFile(`${PKI}/ca.crt`);
    await m1.run(
      `openssl x509 -checkend ${9 * 365 * 86_400} -in ${PKI}/ca.crt; kubectl --kubeconfig /root/.kube/config get nodes`,
    );
    for (const node of nodes) expect(await node.readFile(`${PKI}/ca.crt`)).toBe(extended);
    expect(await lab.kubectl(["get", "configmap", "kube-root-ca.crt", "-o=jsonpath={.data.ca\\.crt}"])).toBe(extended);
    await m1.run(`curl -fsS --cacert ${PKI}/ca.crt -H "Authorization: Bearer ${token}" https://${m1.address}:6443/api`);
  },
);

scenario(
  "certificates that start tomorrow, a lost one, a lost line of /etc/hosts and a CA near its end take one run, though it is killed",
  { kind: "lone", power: "off" },
  async ({ lab, operator }) => {
    const [m1, w1] = lab.hosts;
    await ageCertificates(m1, [m1], `${PKI}/etcd ${PKI}/apiserver.crt`, 366);
    await ageCertificates(m1, [m1, w1], "/etc/kubernetes", 10, { ofAuthorities: true });
    await m1.run(`rm ${PKI}/front-proxy-client.*`);
    await w1.run(`sed -i 's,//${m1.address}:,//m1:,' /etc/kubernetes/kubelet.conf; sed -i '/ m1$/d' /etc/hosts`);
    await lab.powerOnAll();
    await operator.adopt(lab.hosts);
    operator.edit((config) => (config["kubemend:renewCertificates"] = true));

    const killed = await operator.interruptUp(/m1: change \d+ files/);
    expectSaid(
      killed,
      "m1 has certificates that are not valid yet",
      about("w1", "m1 does not resolve"),
      "extend the CA to",
    );
    await operator.pulumi("cancel", "--yes");
    await expectRepair(lab, operator, BUILT_IN_DATA);
    await w1.run(`openssl x509 -checkend ${9 * 365 * 86_400} -in ${PKI}/ca.crt`);
    await m1.run(`openssl x509 -checkend ${9 * 365 * 86_400} -in ${PKI}/front-proxy-ca.crt`);

    expectSaid(await operator.kubemend("rollback", "--yes"), "back as broken as before");
    expect(m1.has(`${PKI}/front-proxy-client.crt`)).toBe(false);
    // It still runs, though no client accepts the certificate that it has got back.
    expect(await m1.run("openssl s_client -connect 127.0.0.1:6443 </dev/null | openssl x509 -noout -pubkey")).toBe(
      await m1.run(`openssl x509 -noout -pubkey -in ${PKI}/apiserver.crt`),
    );
  },
);
