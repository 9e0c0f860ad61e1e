import { describe, expect, test } from "vitest";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { Cluster } from "../support/cluster.ts";
import { API_MANIFEST, ETCD_MANIFEST, K, kubeconfig, KUBELET_FLAGS, PKI } from "../support/kubeadm-files.ts";
import { authority, leaf } from "../support/pki.ts";
import { changesTo, detailsOf, is, planned } from "../support/plans.ts";

const [FIRST, NEW] = ["10.0.1.1", "10.0.1.9"];
const CONFIG = "/var/lib/kubelet/config.yaml";
const KEEPALIVED = "/etc/keepalived/keepalived.conf";
const mastersOf = (cluster) => Object.keys(cluster.nodes).filter((name) => name.startsWith("master"));

/** `change` gets each master's file and address. */
function editAll(cluster, path, change) {
  for (const name of mastersOf(cluster))
    cluster.write(name, { [path]: change(cluster.read(name, path) ?? "", cluster.nodes[name].address) });
  return cluster;
}

const withFlags = (text, ...flags) =>
  text.replace(/( +- )--secure/, `${flags.map((flag) => `$1${flag}\n`).join("")}$&`);
const withVariable = (text, name, value) =>
  text.replace(/^( +)image:/m, `$1env:\n$1- name: ${name}\n$1  value: ${value}\n$&`);

function joining(cluster, roles?) {
  const plan = cluster.add("new", NEW, roles).plan();
  expect(plan.refusals).toEqual([]);
  const lines = detailsOf(plan.stages.flat());
  return { plan, lines: lines.join("\n"), copy: (path) => planned(cluster, plan, "new", path, "master1") };
}

describe.each([1, 3])("with %i siblings, a new master", (masters) => {
  test("keeps the services on the first, and the plan says where", () => {
    const flags = [
      `--oidc-issuer-url=https://${FIRST}:5556/dex`,
      `--service-account-issuer=https://${FIRST}:6443`,
      `--etcd-servers-overrides=/events#https://${FIRST}:2479`,
      `--service-account-jwks-uri\n    - https://${FIRST}:8443/keys`,
    ];
    const manifest = (text) => withVariable(withFlags(text, ...flags), "HTTPS_PROXY", `http://${FIRST}:3128`);
    const cluster = editAll(new Cluster({ masters }), API_MANIFEST, manifest);
    editAll(cluster, ETCD_MANIFEST, (text) => text.replace("images.test", `${FIRST}:5000`));
    editAll(cluster, KUBELET_FLAGS, (text) =>
      text.replace('="', `="--pod-infra-container-image=${FIRST}:5000/pause:3 `),
    );
    const own = new Cluster({ masters }).read("master1", API_MANIFEST).replaceAll(`${FIRST}`, NEW);
    const { copy, lines } = joining(cluster);
    expect(copy(API_MANIFEST)).toBe(manifest(own));
    expect(copy(ETCD_MANIFEST).match(/.*10\.0\.1\.1\b.*/g)).toEqual([`    image: ${FIRST}:5000/etcd:v1`]);
    expect(copy(KUBELET_FLAGS)).toContain(`image=${FIRST}:5000/pause`);
    expect(lines).toContain(`${API_MANIFEST} keeps master1's address in --oidc-issuer-url, `);
  });

  test("gets a webhook's kubeconfig, mounted settings and another service's certificate as they are", () => {
    const dex = leaf(authority("dex"), "/CN=dex", [FIRST]);
    const files = {
      [`${K}/webhook.conf`]: kubeconfig(`https://${FIRST}:8443/authenticate`, authority("dex")),
      [`${PKI}/audit.conf`]: kubeconfig(`https://${FIRST}:9880`, authority("dex")),
      [`${PKI}/ldap.yaml`]: `host: ${FIRST}\naddress: ${FIRST}:636\n`,
      [`${PKI}/dex.crt`]: dex.certificate,
      [`${PKI}/dex.key`]: dex.key,
    };
    const flags = [`--authentication-token-webhook-config-file=${K}/webhook.conf`, `--oidc-ca-file=${PKI}/dex.crt`];
    const cluster = editAll(new Cluster({ masters }), API_MANIFEST, (text) => withFlags(text, ...flags));
    for (const name of mastersOf(cluster)) cluster.write(name, files);
    const { plan, copy } = joining(cluster);
    const copied = plan.stages.flat().flatMap((step) => step.copy?.files ?? []);
    for (const path of Object.keys(files).slice(0, -1)) expect(copied).toContainEqual({ path, changes: [] });
    expect(copy(`${K}/scheduler.conf`)).toContain(`server: https://${NEW}:6443`);
  });

  test("binds its own address in the kubelet's settings, also by way of a variable", () => {
    const settings = (own) =>
      `kind: KubeletConfiguration\naddress: ${own}\nhealthzBindAddress: "${own}"\ntracing:\n  endpoint: ${FIRST}:4317\n`;
    const cluster = editAll(new Cluster({ masters }), CONFIG, (_, own) => settings(own));
    editAll(cluster, API_MANIFEST, (text, own) => withVariable(withFlags(text, "--bind-address=$(HERE)"), "HERE", own));
    const { copy } = joining(cluster);
    expect(copy(CONFIG)).toBe(settings(NEW));
    expect(copy(API_MANIFEST)).toContain(`value: ${NEW}\n`);
  });

  test("is exempt from the proxy as its sibling is, and so is the sibling still", () => {
    const cluster = editAll(new Cluster({ masters }), API_MANIFEST, (text, own) =>
      withVariable(text, "no_proxy", `localhost,${own},.svc`),
    );
    expect(joining(cluster).copy(API_MANIFEST)).toContain(`value: localhost,${FIRST},${NEW},.svc\n`);
  });

  test("sends keepalived's messages from its own address and checks itself, but mails where the others do", () => {
    const settings = (own, peers) => `global_defs {\n  smtp_server ${FIRST}\n}
vrrp_script api {\n  script "/usr/bin/curl -k https://${own}:6443/readyz"\n}
vrrp_instance api {\n  unicast_src_ip ${own}\n  unicast_peer {\n    # the others\n${peers.map((peer) => `    ${peer}\n`).join("")}  }\n}\n`;
    const cluster = new Cluster({ masters });
    const all = mastersOf(cluster).map((name) => cluster.nodes[name].address);
    editAll(cluster, KEEPALIVED, (_, own) =>
      settings(
        own,
        [...all, NEW].filter((one) => one !== own),
      ),
    );
    for (const name of mastersOf(cluster)) {
      const { units } = cluster.observed().hosts[name];
      cluster.machines[name].traits = { units: { ...units, keepalived: units.containerd } };
    }
    cluster.add("new", NEW).wipe("new", { programs: ["keepalived"] });
    expect(planned(cluster, cluster.plan(), "new", KEEPALIVED, "master1")).toBe(
      settings(NEW, [...all.slice(1), FIRST]),
    );
  });
});

test("a field in which every sibling has its own address gets the newcomer's", () => {
  const cluster = editAll(new Cluster(), API_MANIFEST, (text, own) => withFlags(text, `--vendor-agent=${own}:9000`));
  expect(joining(cluster).copy(API_MANIFEST)).toContain(`--vendor-agent=${NEW}:9000`);
});

test("a field that is usually a host's own stays where the siblings share it, and so does one that only the sibling has", () => {
  const cluster = editAll(new Cluster(), API_MANIFEST, (text) => withFlags(text, `--external-hostname=${FIRST}`));
  cluster.write("master1", {
    [API_MANIFEST]: withFlags(cluster.read("master1", API_MANIFEST), `--oidc-issuer-url=https://${FIRST}:5556`),
  });
  const copy = joining(cluster).copy(API_MANIFEST);
  expect(copy).toContain(`--external-hostname=${FIRST}\n`);
  expect(copy).toContain(`--oidc-issuer-url=https://${FIRST}:5556`);
});

test("a sibling's public address is not inherited", () => {
  const cluster = new Cluster({ masters: 1 });
  editAll(cluster, API_MANIFEST, (text) =>
    text.replace(`--advertise-address=${FIRST}`, "--advertise-address=203.0.113.7"),
  );
  const { plan, copy } = joining(cluster);
  expect(copy(API_MANIFEST)).toContain(`--advertise-address=${NEW}`);
  expect(copy(ETCD_MANIFEST)).toContain(`--listen-peer-urls=https://${NEW}:2380`);
  expect(changesTo(plan, "new", `${PKI}/apiserver.crt`)[0].names).not.toContain(FIRST);
});

test.each([
  ["only the member beside it", (own) => [own], [NEW]],
  ["some members", () => [FIRST, "10.0.1.2"], [FIRST, "10.0.1.2", "10.0.1.3", NEW]],
])("where an API server dials %s, the plan shows what the newcomer's will", (_, listed, wanted) => {
  const urls = (addresses) => `--etcd-servers=${addresses.map((address) => `https://${address}:2379`)}\n`;
  const cluster = editAll(new Cluster(), API_MANIFEST, (text, own) =>
    text.replace(/--etcd-servers=.*\n/, urls(listed(own))),
  );
  const { copy, lines } = joining(cluster);
  expect(copy(API_MANIFEST)).toContain(urls(wanted));
  expect(`${lines}\n`).toContain(urls(wanted));
});

test("a master that becomes a worker is the last to be copied from, and is noted as a new worker", () => {
  const cluster = new Cluster({ masters: 5 }).adopt().declare("master1", { roles: ["worker"] });
  const steps = cluster.wipe("master3").plan().stages.flat();
  expect(new Set(steps.flatMap(({ copy }) => copy?.sourceNode.name ?? []))).toEqual(new Set(["master2"]));
  const { joined } = steps.find((one) => is(one, saveLedger)).ledger.moves.at(-1);
  expect(joined).toContainEqual({ name: "master1", role: "worker", address: FIRST });
});

test("a new master's kube-vip keeps its image and the virtual address, even if the only sibling advertises that", () => {
  const path = `${K}/manifests/kube-vip.yaml`;
  const pod = (own) => `kind: Pod\nmetadata:\n  name: kube-vip\nspec:\n  containers:\n  - image: ${FIRST}:5000/kube-vip
    env:\n    - name: address\n      value: 10.0.1.100\n    - name: bgp_routerid\n      value: ${own}\n`;
  const cluster = new Cluster({ masters: 1 }).write("master1", { [path]: pod(FIRST) });
  editAll(cluster, API_MANIFEST, (text) => text.replace(`advertise-address=${FIRST}`, "advertise-address=10.0.1.100"));
  const plan = cluster.add("new", NEW).plan({ endpoint: "10.0.1.100:6443" }, { endpointAnswers: true });
  expect(planned(cluster, plan, "new", path, "master1")).toBe(pod(NEW));
});
