import { describe, expect, test } from "vitest";
import {
  composeMaps,
  isHostAddress,
  mapAddresses,
  splitHostPort,
  withHost,
} from "../../../provider/formats/address.ts";

describe("mapping addresses", () => {
  const map = { "10.0.1.2": "10.0.2.2", "fd00::2": "fd01::2" };

  test.each([
    ["https://10.0.1.2:2380,b=https://10.0.1.21:2380", "https://10.0.2.2:2380,b=https://10.0.1.21:2380"],
    ["/srv 10.0.1.2/24(rw)", "/srv 10.0.2.2/24(rw)"],
    ["It is at 10.0.1.2.", "It is at 10.0.2.2."],
    ["https://[fd00::2]:6443", "https://[fd01::2]:6443"],
    ["FD00:0:0:0:0:0:0:2 fd00:0000::0002 fd00::20", "fd01::2 fd01::2 fd00::20"],
    ["  server a fd00::2:6443 check\n  bind fd00::2:443", "  server a fd01::2:6443 check\n  bind fd01::2:443"],
  ])("replaces the whole address in %j", (text, expected) => {
    expect(mapAddresses(text, map)).toBe(expected);
  });

  test.each(["110.0.1.2", "10.0.1.20", "v10.0.1.2", "10.0.1.2.5", "3.10.0.1.2", "10.0.1.2.nip.io", "fd00::2:1"])(
    "leaves %s alone",
    (text) => expect(mapAddresses(text, map)).toBe(text),
  );

  test("swaps in one pass", () => {
    expect(mapAddresses("10.0.1.1 10.0.1.2", { "10.0.1.1": "10.0.1.2", "10.0.1.2": "10.0.1.1" })).toBe(
      "10.0.1.2 10.0.1.1",
    );
  });

  test("composes moves in order, and forgets an address that came back", () => {
    const swap = { a: "b", b: "a" };
    expect(composeMaps([{ a: "b" }, { b: "c" }])).toEqual({ a: "c", b: "c" });
    expect(composeMaps([swap, swap])).toEqual({});
  });
});

test("an IPv6 host is bracketed in a URL, and bare and canonical outside it", () => {
  expect(withHost("https://10.0.1.1:2380", "fd00::1")).toBe("https://[fd00::1]:2380");
  expect(splitHostPort("https://[FD00:0::1]:2380")).toEqual({ host: "fd00::1", port: 2380 });
});

test.each(["127.0.0.1", "0.0.0.0", "::1", "fe80::1", "224.0.0.18", "10.0.1", "master1"])(
  "%s is no host's address",
  (text) => {
    expect(isHostAddress(text)).toBe(false);
  },
);

test.each([
  "--name=etcd-10.0.1.1",
  "--hostname-override=10.0.1.1",
  '--hostname-override "10.0.1.1"',
  'hostnameOverride: "10.0.1.1"',
  "user: system:node:10.0.1.1",
  "k8s_nodename='10.0.1.1'",
])("an address that serves as a name stays: %s", (name) => {
  expect(mapAddresses(`${name} https://10.0.1.1:2380`, { "10.0.1.1": "10.0.2.1" })).toBe(
    `${name} https://10.0.2.1:2380`,
  );
});

test("an IPv6 address follows where `::` stands for its last group alone", () => {
  expect(mapAddresses("[fd00:1:2:3:4:5:6::]:443", { "fd00:1:2:3:4:5:6:0": "fd01::2" })).toBe("[fd01::2]:443");
});
