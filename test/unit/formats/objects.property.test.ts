import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { updatesOf } from "../../../provider/analyze/objects/rewrite.ts";
import { kubeadm } from "../../../provider/distros/kubeadm.ts";
import { mapAddresses } from "../../../provider/formats/address.ts";
import { followApiEndpoint } from "../../../provider/formats/objects/api-endpoint.ts";
import { editFields } from "../../../provider/formats/objects/fields.ts";
import { followObject } from "../../../provider/formats/stored-object.ts";
import {
  addressMap,
  bracketed,
  forAll,
  inverse,
  IPV4,
  IPV6,
  masters,
  oneOf,
  style,
  nodeChangesOf,
} from "../support/arbitraries.ts";

const NOBODY = { joined: [], left: [], nodeList: [] };
const address = oneOf(...IPV4, ...IPV6);
const named = (kind, name, rest) => ({ kind, metadata: { namespace: "kube-system", name }, ...rest });

/** `at` follows a move. `name` is an address too, but serves as a name or lies where nothing follows unasked. */
const OBJECTS = [
  (at, name) =>
    named("PersistentVolume", name, {
      spec: { nfs: { server: at, path: `/srv/${name}` }, nodeAffinity: { values: [name] } },
    }),
  (at, name) =>
    named("PersistentVolume", "pv", {
      spec: { csi: { driver: "other", volumeHandle: name, volumeAttributes: { portal: `${bracketed(at)}:3260` } } },
    }),
  (at, name) => named("StorageClass", "nfs", { parameters: { server: at }, provisioner: name }),
  (at, name) =>
    named("Endpoints", "db", { subsets: [{ addresses: [{ ip: at, nodeName: name }], ports: [{ port: 1 }] }] }),
  (at, name) => named("Service", "db", { spec: { externalIPs: [at], clusterIP: name } }),
  (at, name) => named("ConfigMap", "coredns", { data: { Corefile: `forward . ${at}\n# v${name}\n` } }),
];

test("a known object follows a move in its own fields alone, and only once", () =>
  forAll({ make: oneOf(...OBJECTS), at: address, name: address, map: addressMap }, ({ make, at, name, map }) => {
    const following = { moves: [{ id: 7, map }], nodeChanges: NOBODY, nodes: {} };
    const updated = updatesOf([make(at, name)], following).map(({ after }) => after);
    const wanted = make(map[at] ?? at, name);
    const annotations = { "kubemend.io/move": "7" };
    expect(updated).toEqual(at in map ? [{ ...wanted, metadata: { ...wanted.metadata, annotations } }] : []);
    expect(updatesOf(updated, following)).toEqual([]);
  }));

test("a Secret's text follows with every other byte kept, its binary values stay, and the reverse undoes it", () =>
  forAll({ at: address, map: addressMap, style }, ({ at, map, style }) => {
    const encoded = (text) => Buffer.from(text, "latin1").toString("base64");
    const secret = (host) =>
      named("Secret", "db", { data: { text: encoded(style(`host=${host}\n`)), binary: encoded(`\0${at}`) } });
    const follow = (object, by) =>
      editFields(
        object,
        ([top]) => top === "data",
        (text) => mapAddresses(text, by),
      );
    expect(follow(secret(at), map)).toEqual(secret(map[at] ?? at));
    expect(follow(follow(secret(at), map), inverse(map))).toEqual(secret(at));
  }));

test("a client follows the endpoint only if it dials both its host and its port", () => {
  const endpoint = fc.record({ host: oneOf(IPV4[0], IPV4[1], IPV6[0], "api.test"), port: oneOf("443", "6443") });
  return forAll({ dialled: endpoint, from: endpoint, to: endpoint }, ({ dialled, from, to }) => {
    const text = ({ host, port }) => `${bracketed(host)}:${port}`;
    const client = (one) =>
      named("ConfigMap", "cilium", {
        data: { "k8s-service-host": one.host, "k8s-service-port": one.port, url: `https://${text(one)}/api` },
      });
    const followed = followApiEndpoint(client(dialled), ([top]) => top === "data", { from: text(from), to: text(to) });
    expect(followed).toEqual(client(text(dialled) === text(from) ? to : dialled));
  });
});

const addressesOf = (machines) => machines.map(({ address }) => address);
const SANS = [(names) => ({ apiServerCertSANs: names }), (names) => ({ apiServer: { certSANs: names } })];

test("kubeadm's stored configuration follows a move, an endpoint and a turnover together, and only once", () => {
  const shape = {
    masters,
    map: addressMap,
    sans: oneOf(...SANS),
    endpoint: oneOf(undefined, "api.test:8443"),
    flow: fc.boolean(),
  };
  return forAll(shape, ({ masters, map, sans, endpoint, flow }) => {
    fc.pre(masters.before.length > 1);
    const data = (machines, controlPlaneEndpoint) => ({
      ClusterConfiguration: {
        ...sans(["kubernetes", ...addressesOf(machines)]),
        controlPlaneEndpoint,
        etcd: { external: { endpoints: addressesOf(machines).map((one) => `https://${bracketed(one)}:2379`) } },
        kubernetesVersion: "v10.0.1.1",
        clusterName: "1.10",
      },
      ClusterStatus: {
        apiEndpoints: Object.fromEntries(
          machines.map(({ name, address }) => [name, { advertiseAddress: address, bindPort: 6443 }]),
        ),
      },
    });
    const each = (values, change) =>
      Object.fromEntries(Object.entries(values).map(([key, value]) => [key, change(value)]));
    const formerly = masters.before.map((one) => ({ ...one, address: inverse(map)[one.address] ?? one.address }));
    const write = (value) => stringify(value, { collectionStyle: flow ? "flow" : "block" });
    const stored = named("ConfigMap", "kubeadm-config", { data: each(data(formerly, "lb.test:6443"), write) });
    const [asMasters, asMembers] = ["control-plane", "etcd"].map((role) => nodeChangesOf(masters, role));
    const nodeChanges = Object.fromEntries(
      Object.keys(NOBODY).map((key) => [key, [...asMasters[key], ...asMembers[key]]]),
    );
    const follow = (object) =>
      followObject(object, kubeadm.storedConfiguration[0], [{ id: 7, map }], {
        ...nodeChanges,
        endpoint,
        apiPort: 6443,
      });
    const { updated = stored } = follow(stored);
    expect(each(updated.data, parse)).toEqual(data(masters.after, endpoint ?? "lb.test:6443"));
    expect(follow(updated).updated).toBeUndefined();
  });
});
