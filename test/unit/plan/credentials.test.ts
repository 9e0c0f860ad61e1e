import { X509Certificate } from "node:crypto";
import { describe, expect, test } from "vitest";
import { findSigner, keysOn } from "../../../provider/analyze/host/certificates.ts";
import { issueAdministrator, reissue } from "../../../provider/formats/signing.ts";
import { awaitApi } from "../../../provider/operations/api/await-api.ts";
import { render, renderCopy } from "../../../provider/operations/files/render.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { rewriterFor } from "../../../provider/operations/support/rewriter.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster } from "../support/cluster.ts";
import { FILE_STYLES } from "../support/file-styles.ts";
import { API_MANIFEST, ETCD_MANIFEST, K, kubeconfig, PKI, yaml } from "../support/kubeadm-files.ts";
import { authority, leaf } from "../support/pki.ts";
import {
  changesTo,
  detailsOf,
  faultsOf,
  is,
  planned,
  runOf,
  stepsOf,
  withFaults,
  restoredPaths,
} from "../support/plans.ts";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const ADMIN = `${K}/admin.conf`;
const SERVER = "https://10.0.1.100:6443";
const ca = authority("kubernetes");
const contractor = leaf(ca, "/O=system:masters/CN=contractor", [], { days: 1 });

const said = (problems) => problems.map(describeProblem).join("\n");
const isSigned = (plan, node, path) => changesTo(plan, node, path).some(({ kind }) => kind === "sign");

function later(days, cluster = new Cluster()) {
  cluster.now += days * DAY;
  return cluster;
}

function withClocks(offsets, cluster = new Cluster()) {
  for (const [name, clockOffset] of Object.entries(offsets)) cluster.machines[name].traits = { clockOffset };
  return cluster;
}
const onMasters = (offset) => ({ master1: offset, master2: offset, master3: offset });

describe("a person's expired certificate", () => {
  const inKubeconfig = kubeconfig(SERVER, ca, contractor);

  test.each([
    ["worker1", "/home/contractor/.kube/config", inKubeconfig],
    ["master1", "/root/.kube/config", inKubeconfig],
    ["master1", `${PKI}/users/contractor.crt`, contractor.certificate],
    ["master1", `${PKI}/contractor.conf`, inKubeconfig],
    ["master1", `${K}/bootstrap-kubelet.conf`, inKubeconfig],
    ["master1", "/etc/haproxy/contractor.pem", contractor.certificate + contractor.key],
    ["worker1", `${K}/kubelet.conf`, inKubeconfig],
  ])("stays expired on %s in %s", (node, path, content) => {
    const plan = later(2)
      .write(node, { [path]: content })
      .plan({ renewCertificates: true });
    expect(plan.refusals).toEqual([]);
    expect(isSigned(plan, node, path)).toBe(false);
    if (node === "master1") expect(faultsOf(plan)).toEqual([]);
  });

  test("is named in a warning, and its kubeconfig still follows a move", () => {
    const path = "/home/contractor/.kube/config";
    const cluster = later(2)
      .write("worker1", { [path]: inKubeconfig })
      .move({ lb: "10.0.2.100" });
    const plan = cluster.plan({ moved: { "10.0.1.100": "10.0.2.100" } });
    expect(changesTo(plan, "worker1", path).map(({ kind }) => kind)).toEqual(["addresses"]);
    expect(said(plan.warnings)).toContain(`"contractor" in ${path} has expired`);
  });

  test("is not issued afresh for a new master", () => {
    const files = { [`${PKI}/contractor.crt`]: contractor.certificate, [`${PKI}/contractor.key`]: contractor.key };
    const plan = later(2).write("master1", files).wipe("master2").plan();
    expect(isSigned(plan, "master2", `${PKI}/apiserver.crt`)).toBe(true);
    expect(isSigned(plan, "master2", `${PKI}/contractor.crt`)).toBe(false);
  });

  test("gains no time from kubemend:rewrite", async () => {
    const { certificate } = leaf(ca, "/CN=laptop", ["10.0.1.5"], { days: 1 });
    const rewrite = async (cluster) =>
      (await rewriterFor(runOf(cluster.observed()), "it", [certificate], { "10.0.1.5": "10.0.2.5" }))(certificate);
    const signed = new X509Certificate(await rewrite(new Cluster()));
    expect(signed).toMatchObject({
      subjectAltName: "IP Address:10.0.2.5",
      validTo: new X509Certificate(certificate).validTo,
    });
    await expect(rewrite(withClocks(onMasters(2 * DAY)))).rejects.toThrow("it has expired");
  });
});

test("the cluster's own are renewed, and copies of admin.conf only for those who can read the original", () => {
  const cluster = later(400).declare("master1", { ssh: { user: "ubuntu" } });
  const copy = cluster.read("master1", ADMIN);
  const health = `${PKI}/etcd/healthcheck-client.crt`;
  const [root, login, guest] = ["/root", "/home/ubuntu", "/home/guest"].map((home) => `${home}/.kube/config`);
  cluster.write("worker1", { [root]: copy }).write("master1", {
    ...{ [root]: copy, [login]: copy, [guest]: copy },
    [health]: leaf(authority("kubernetes-etcd"), "/CN=kube-etcd-healthcheck-client").certificate,
  });
  const plan = cluster.plan();
  const kubelets = "/var/lib/kubelet/pki/kubelet-client-current.pem";
  const own = [
    ADMIN,
    root,
    login,
    health,
    kubelets,
    `${K}/scheduler.conf`,
    `${PKI}/etcd/peer.crt`,
    `${PKI}/apiserver.crt`,
  ];
  expect([...own, guest].filter((path) => isSigned(plan, "master1", path))).toEqual(own);
  expect([root, kubelets].filter((path) => isSigned(plan, "worker1", path))).toEqual([kubelets]);
});

describe("a foreign or broken file", () => {
  const website = leaf(authority("a public CA"), "/CN=shop", ["shop.example", "10.0.1.1"], { days: 1 }).certificate;
  const broken = (line) => kubeconfig(SERVER, ca, contractor).replace(new RegExp(`${line.split(":")[0]}: .*`), line);

  test.each([
    ["lb", "/etc/haproxy/certs/shop.pem", website],
    ["master1", `${PKI}/dex.crt`, website],
    ["worker1", ADMIN, "clusters: ["],
    ["worker1", "/etc/containerd/certs.d/registry/client.cert", website],
    ...["certificate-authority-data: {{ ca }}", "client-key-data: 7", "server: [a]"].map((line) => [
      "worker1",
      "/home/dev/.kube/config",
      broken(line),
    ]),
  ])("on %s in %s stops no repair (%#)", (node, path, content) => {
    for (const days of [0, 2]) {
      const plan = later(days)
        .write(node, { [path]: content })
        .move({ master1: "10.0.2.1" })
        .plan();
      expect(plan.refusals).toEqual([]);
      expect(changesTo(plan, node, path)).toEqual([]);
    }
  });

  test("is named where the cluster needs it, and issued anew", () => {
    const cluster = later(2).write("master1", { [`${PKI}/apiserver.crt`]: website });
    const plan = cluster.write("master2", { [`${K}/scheduler.conf`]: broken("client-key-data: {{ key }}") }).plan();
    expect(faultsOf(plan).join()).toContain(`master1: ${PKI}/apiserver.crt does not fit its key`);
    expect(faultsOf(plan).join()).toContain(`master2: ${K}/scheduler.conf cannot be read`);
    expect(restoredPaths(plan)).toEqual([`master1 ${PKI}/apiserver.crt`, `master2 ${K}/scheduler.conf`]);
  });
});

describe("an empty file", () => {
  function emptied(node, path, content) {
    const cluster = new Cluster().adopt();
    cluster.machines[node].files = { ...cluster.machines[node].files, [path]: content };
    return cluster;
  }

  test.each([
    ["master1", ADMIN, ""],
    ["master1", ADMIN, "\0\0\0\0"],
    ["master2", API_MANIFEST, "\n"],
    ["lb", "/etc/haproxy/haproxy.cfg", ""],
  ])("on %s in %s is a finding, and other repairs go on", (node, path, content) => {
    const plan = emptied(node, path, content).plan();
    expect(faultsOf(plan)).toContain(`${node}: ${path} is empty.`);
    expect(plan.refusals).toEqual([]);
  });

  test.each([
    ["master1", `${PKI}/sa.key`],
    ["master1", `${PKI}/etcd/peer.key`],
    ["master1", `${K}/scheduler.conf`],
    ["worker1", "/var/lib/kubelet/config.yaml"],
    ["worker1", "/var/lib/kubelet/pki/kubelet-client-current.pem"],
  ])("on %s in %s is made up for, and no other file", (node, path) => {
    const plan = emptied(node, path, "").plan();
    expect(faultsOf(plan)).toEqual([`${node}: ${path} is empty.`]);
    expect(restoredPaths(plan)).toEqual([`${node} ${path.replace("peer.key", "peer.crt")}`]);
  });

  test("that nothing needs is nothing wrong", () => {
    expect(withFaults(emptied("master1", `${PKI}/notes.txt`, "").plan())).toMatchObject({
      faults: [],
      refusals: [],
      stages: [],
    });
  });
});

describe.each(FILE_STYLES)("with %s, a kubeconfig of several clusters", (_, styled) => {
  const path = "/home/dev/.kube/config";
  const entry = (name, server, { certificate }) => ({
    name,
    cluster: { server, "tls-server-name": new URL(server).hostname, "certificate-authority-data": btoa(certificate) },
  });
  const file = (server, current) =>
    styled(
      yaml({
        // Another site may use the very same address.
        clusters: [entry("other", SERVER, authority("another cluster")), entry("ours", server, ca)],
        contexts: ["other", "ours"].map((name) => ({ name, context: { cluster: name } })),
        "current-context": current,
      }),
    );

  test.each(["other", "ours"])("follows in this cluster's entry alone while %s is current", (current) => {
    const cluster = new Cluster().write("worker1", { [path]: file(SERVER, current) }).move({ lb: "10.0.2.100" });
    const plan = cluster.plan({ moved: { "10.0.1.100": "10.0.2.100" } });
    expect(planned(cluster, plan, "worker1", path)).toBe(file("https://10.0.2.100:6443", current));
    expect(said(plan.warnings)).toContain(`the entry "other" in ${path} has an old address`);
  });
});

describe("clocks", () => {
  test.each([onMasters(-2 * HOUR), onMasters(3 * DAY), { worker1: -30 * DAY }])(
    "what is signed is valid on every host, and here: %j",
    async (offsets) => {
      const observed = withClocks(offsets).observed();
      const hosts = Object.values(observed.hosts);
      const signing = { kind: "sign", authority: observed.hosts.master1.cluster, names: ["master1"] };
      const [{ content }] = await render(runOf(observed), observed.hosts.master1, [
        { path: `${PKI}/apiserver.crt`, changes: [signing] },
      ]);
      const { cert } = await issueAdministrator(findSigner(signing.authority, hosts, hosts.flatMap(keysOn)));
      for (const { validFromDate, validToDate } of [content, cert].map((pem) => new X509Certificate(pem))) {
        expect(+validFromDate).toBeLessThan(Date.now() + Math.min(0, ...Object.values(offsets)));
        expect(+validToDate).toBeGreaterThan(Date.now() + Math.max(0, ...Object.values(offsets)));
      }
    },
  );

  test("a wrong clock here is a warning, and renews nothing", () => {
    const plan = later(400, withClocks(onMasters(-400 * DAY))).plan();
    expect(isSigned(plan, "master1", ADMIN)).toBe(false);
    expect(said(plan.warnings)).toContain("minutes ahead of the masters'");
  });

  test("a certificate that starts in the hosts' future is signed again", async () => {
    const path = `${PKI}/etcd/peer.crt`;
    const ahead = new Cluster().observed();
    const signer = { ...authority("kubernetes-etcd"), clocks: { slowest: 3 * HOUR, fastest: 0 } };
    const { names } = ahead.hosts.master3.certificates.find((one) => one.path === path);
    const early = await reissue(ahead.hosts.master3.files[path].content, signer, { names });
    const plan = new Cluster().write("master3", { [path]: early }).plan();
    expect(faultsOf(plan)).toContain("master3 has certificates that are not valid yet.");
    expect(isSigned(plan, "master3", path)).toBe(true);
  });

  test.each([1, 3])(
    "%i members that vote with expired certificates get new ones before an API server is awaited",
    (masters) => {
      const steps = later(400, new Cluster({ masters })).plan({}, { apiServers: [], api: undefined }).stages.flat();
      const renewals = steps.filter((one) => detailsOf([one]).some((line) => line.includes(`${PKI}/etcd/peer.crt`)));
      expect(renewals).toHaveLength(masters);
      expect(steps.findIndex((one) => is(one, awaitApi))).toBeGreaterThan(steps.indexOf(renewals.at(-1)));
    },
  );
});

test("a new master's keys are for their readers alone, though its sibling's are for all to read", async () => {
  const cluster = new Cluster().wipe("master2");
  for (const name of ["master1", "master3"])
    cluster.write(name, {
      [ETCD_MANIFEST]: cluster
        .read(name, ETCD_MANIFEST)
        .replace("spec:\n", "spec:\n  securityContext: {runAsUser: 2379}\n"),
    });
  const observed = cluster.observed();
  for (const [name, host] of Object.entries(observed.hosts)) {
    const files = structuredClone(host.files);
    for (const file of Object.values(files)) Object.assign(file, { mode: "644", owner: "0:0" });
    observed.hosts[name] = { ...host, files };
  }
  const copies = cluster
    .plan()
    .stages.flat()
    .flatMap(({ copy }) => copy ?? []);
  const writes = (await Promise.all(copies.map((copy) => renderCopy(runOf(observed), copy)))).flat();
  expect(Object.fromEntries(writes.map(({ path, like }) => [path, `${like.mode} ${like.owner}`]))).toMatchObject({
    [ADMIN]: "600 0:0",
    [`${PKI}/ca.key`]: "600 0:0",
    [`${PKI}/sa.key`]: "600 0:0",
    [`${PKI}/apiserver.key`]: "600 0:0",
    [`${PKI}/etcd/peer.key`]: "600 2379:0",
    "/var/lib/kubelet/pki/kubelet-client-current.pem": "600 0:0",
    [`${PKI}/ca.crt`]: "644 0:0",
  });
});

describe("with serverTLSBootstrap", () => {
  test("the preview says that a newcomer's request will need approval", () => {
    const path = "/var/lib/kubelet/config.yaml";
    const cluster = new Cluster().add("worker2", "10.0.1.22", ["worker"]);
    expect(said(cluster.plan().warnings)).not.toContain("serving certificate");
    cluster.write("master1", { [path]: `${cluster.read("master1", path)}serverTLSBootstrap: true\n` });
    expect(said(cluster.plan().warnings)).toContain("worker2 will ask for a serving certificate");
  });

  test("a kubelet that waits for its certificate is not healthy, and the request is named", () => {
    const cluster = new Cluster().adopt();
    const servingRequests = { blocking: [{ node: "worker1", name: "csr-7" }] };
    const plan = cluster.plan({}, { api: { ...cluster.observed().api, servingRequests } });
    expect(faultsOf(plan)).toEqual([expect.stringMatching(/^worker1: .* csr-7 is pending/)]);
    expect(said(plan.warnings)).toContain("kubectl certificate approve csr-7");
    expect(stepsOf(plan, updateHost)).toEqual([]);
  });
});
