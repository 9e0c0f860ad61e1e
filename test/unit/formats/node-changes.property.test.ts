import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  followBgpPeers,
  followEtcdEndpoints,
  followNames,
  followUrls,
} from "../../../provider/formats/node-changes.ts";
import {
  bracketed,
  comment,
  forAll,
  masters,
  oneOf,
  quote,
  some,
  style,
  nodeChangesOf,
} from "../support/arbitraries.ts";

const urlsOf = (machines) => machines.map(({ address }) => `https://${bracketed(address)}:2379`);
const OTHER_URLS = ["https://127.0.0.1:2379", "https://127.0.0.1:22379", "https://etcd.test:2379"];

test("a list of members' URLs follows them, and other URLs stay as they are", () =>
  forAll({ masters, others: some(OTHER_URLS) }, ({ masters, others }) => {
    const nodeChanges = nodeChangesOf(masters, "etcd");
    const followed = followUrls([...others, ...urlsOf(masters.before)], nodeChanges);
    expect(followed).toEqual([...others, ...urlsOf(masters.after)]);
    expect(followUrls(followed, nodeChanges)).toEqual(followed);
    expect(followUrls(others, nodeChanges)).toEqual(others);
  }));

test("a certificate's names follow if they list several masters, and the endpoint always stays", () =>
  forAll({ masters, by: oneOf("address", "name") }, ({ masters, by }) => {
    const [nodeChanges, endpoint] = [nodeChangesOf(masters, "control-plane"), "192.0.2.1"];
    const names = (machines) => ["kubernetes", endpoint, ...machines.map((one) => one[by])];
    const followed = followNames(names(masters.before), "control-plane", nodeChanges, endpoint);
    expect(followed).toEqual(names(masters.before.length > 1 ? masters.after : masters.before));
    expect(followNames(followed, "control-plane", nodeChanges, endpoint)).toEqual(followed);
  }));

test("Calico's etcd endpoints follow, and every other byte stays", () =>
  forAll(
    { masters, key: oneOf("etcd_endpoints", '"etcd_endpoints"', "etcdEndpoints"), quote, comment, style },
    ({ masters, key, quote, comment, style }) => {
      const file = (machines) =>
        style(`${key}: ${quote}${urlsOf(machines)}${quote}${comment}\nother: ${urlsOf(masters.before)}\n`);
      expect(followEtcdEndpoints(file(masters.before), nodeChangesOf(masters, "etcd"))).toBe(file(masters.after));
    },
  ));

test("kube-vip's BGP peers follow the masters, and routers stay", () =>
  forAll(
    { masters, routers: some(["192.0.2.1:65001::false", "192.0.2.1:65002::true"]), quote, style },
    ({ masters, routers, quote, style }) => {
      const [own] = masters.staying;
      fc.pre(masters.before.length > 1);
      const peers = (machines) =>
        machines.filter((one) => one !== own).map(({ address }) => `${bracketed(address)}:65000::false`);
      const file = (machines) =>
        style(`env:\n- name: bgp_peers\n  value: ${quote}${[...routers, ...peers(machines)]}${quote}\n- name: port\n`);
      expect(followBgpPeers(file(masters.before), own.address, nodeChangesOf(masters, "control-plane"))).toBe(
        file(masters.after),
      );
    },
  ));
