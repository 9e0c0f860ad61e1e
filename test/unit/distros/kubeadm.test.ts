import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { kubeadm } from "../../../provider/distros/kubeadm.ts";
import { followObject } from "../../../provider/formats/stored-object.ts";
import { kubeconfig, yaml } from "../support/kubeadm-files.ts";
import { authority } from "../support/pki.ts";

const holders = (...numbers) =>
  numbers.flatMap((n) =>
    ["etcd", "control-plane"].map((role) => ({ name: `master${n}`, address: `10.0.1.${n}`, role })),
  );
const NO_CHANGES = { apiPort: 6443, joined: [], left: [], nodeList: holders(1, 2, 3) };
const THIRD_REPLACED = { apiPort: 6443, joined: holders(4), left: holders(3), nodeList: holders(1, 2, 4) };

function follow(name, data, changes, moves = [], annotations = {}) {
  const stored = kubeadm.storedConfiguration.find((one) => one.name === name);
  return followObject({ metadata: { name, annotations }, data }, stored, moves, changes);
}

describe.each(["v1alpha3", "v1beta1", "v1beta2", "v1beta3", "v1beta4"])("a ClusterConfiguration of %s", (version) => {
  function configuration({
    endpoint = "10.0.1.100:6443",
    masters = [1, 2, 3],
    args = { "audit-log-maxage": "30" },
  } = {}) {
    const certSANs = ["10.0.1.100", ...masters.map((n) => `10.0.1.${n}`), ...masters.map((n) => `master${n}`)].sort();
    const extraArgs = version === "v1beta4" ? Object.entries(args).map(([name, value]) => ({ name, value })) : args;
    return yaml({
      ...(version === "v1alpha3"
        ? { apiServerCertSANs: certSANs, apiServerExtraArgs: extraArgs }
        : { apiServer: { certSANs, extraArgs } }),
      apiVersion: `kubeadm.k8s.io/${version}`,
      controlPlaneEndpoint: endpoint,
      etcd: { external: { endpoints: masters.map((n) => `https://10.0.1.${n}:2379`) } },
      kind: "ClusterConfiguration",
    });
  }
  const followed = (...args) =>
    follow("kubeadm-config", { ClusterConfiguration: configuration() }, ...args).updated?.data.ClusterConfiguration;
  const sortedLines = (text) => text.split("\n").sort();

  test("follows a replaced master in its names and etcd endpoints, and keeps its version and shape", () => {
    expect(sortedLines(followed(THIRD_REPLACED))).toEqual(sortedLines(configuration({ masters: [1, 2, 4] })));
  });

  test("takes a new endpoint, and keeps every other byte", () => {
    expect(followed({ ...NO_CHANGES, endpoint: "api.test:443" })).toBe(configuration({ endpoint: "api.test:443" }));
  });

  test("is not written when nothing changes", () => {
    expect(followed(NO_CHANGES, [{ id: 1, map: { "10.0.1.21": "10.0.2.21" } }])).toBeUndefined();
  });

  test("gives away an argument that fits only one master", () => {
    const ClusterConfiguration = configuration({
      args: { "advertise-address": "10.0.1.1", "etcd-servers": "https://10.0.1.2" },
    });
    expect(kubeadm.perHostSettings([{ data: { ClusterConfiguration } }])).toEqual([
      { setting: "apiServer extraArgs advertise-address", addresses: ["10.0.1.1"] },
    ]);
  });
});

describe("a ClusterStatus", () => {
  const endpoints = (...numbers) =>
    Object.fromEntries(numbers.map((n) => [`master${n}`, { advertiseAddress: `10.0.1.${n}`, bindPort: 6443 }]));
  const status = (apiEndpoints) => ({ apiEndpoints, apiVersion: "kubeadm.k8s.io/v1beta2", kind: "ClusterStatus" });

  test.each([
    ["loses the leaver and gains the newcomer", endpoints(1, 2, 3), endpoints(1, 2, 4)],
    ["that is empty gains the newcomer", {}, endpoints(4)],
    ["that is null gains the newcomer", null, endpoints(4)],
  ])("%s", (_, before, after) => {
    const { updated } = follow("kubeadm-config", { ClusterStatus: yaml(status(before)) }, THIRD_REPLACED);
    expect(parse(updated.data.ClusterStatus)).toEqual(status(after));
  });

  test("follows a swap once, however often the run is resumed", () => {
    const moves = [{ id: 3, map: { "10.0.1.1": "10.0.1.2", "10.0.1.2": "10.0.1.1" } }];
    const { updated } = follow("kubeadm-config", { ClusterStatus: yaml(status(endpoints(1, 2))) }, NO_CHANGES, moves);
    expect(parse(updated.data.ClusterStatus).apiEndpoints.master1.advertiseAddress).toBe("10.0.1.2");
    expect(follow("kubeadm-config", updated.data, NO_CHANGES, moves, updated.metadata.annotations)).toEqual({
      touched: true,
    });
  });
});

test.each([
  ["cluster-info", "kubeconfig"],
  ["kube-proxy", "kubeconfig.conf"],
])("%s takes a new endpoint", (name, key) => {
  const data = (server) => ({ [key]: kubeconfig(server, authority("kubernetes")), other: "server: kept" });
  const { updated } = follow(name, data("https://10.0.1.1:6443"), { ...NO_CHANGES, endpoint: "api.test:443" });
  expect(updated.data).toEqual(data("https://api.test:443"));
});
