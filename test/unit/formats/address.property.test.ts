import * as fc from "fast-check";
import { expect, test } from "vitest";
import { addressesIn, composeMaps, mapAddresses, mapWithin, parseAddress } from "../../../provider/formats/address.ts";
import { addressMap, bracketed, forAll, inverse, IPV4, IPV6, oneOf, style } from "../support/arbitraries.ts";

const PLACES = [
  (address) => address,
  (address) => `"${address}"`,
  (address) => `--node-ip=${address},`,
  (address) => `m1=https://${bracketed(address)}:2380/path`,
  (address) => `${address}/24(rw)`,
  (address) => `${bracketed(address)}:/srv/nfs`,
  (address) => `root@${address}`,
  (address) => `It is at ${address}.`,
  (address) => `address=/m1/${address}`,
  (address) => `\n  server m1 ${address}:6443 check`,
  (address) => `\xE4${address}\xA0`,
];

const LOOK_ALIKES = [
  ...IPV4.flatMap((address) => [
    `v${address}`,
    `${address}.5`,
    `3.${address}`,
    `${address}rc1`,
    `${address}.nip.io`,
    `${address}000`,
    `etcd-${address}`,
    `system:node:${address}`,
    `--hostname-override=${address}`,
  ]),
  ...IPV6.flatMap((address) => [`${address}:5`, `${address}g`, `x${address}`]),
  "fd:00:00:00:00:01",
  "12:00:01",
  "std::a",
];

const piece = fc.oneof(
  fc.record({ address: oneOf(...IPV4, ...IPV6), place: oneOf(...PLACES) }),
  fc.record({ text: oneOf(...LOOK_ALIKES) }),
  fc.record({ text: fc.string({ unit: oneOf(..."xyz#$&\\'\"\t\xFF\x85") }) }),
);
const pieces = fc.array(piece, { minLength: 1 });
const written = (all, map = {}) =>
  `${all.map(({ text, place, address }) => text ?? place(map[address] ?? address)).join(" ")}\n`;

test("whole addresses change in one pass, and every other byte stays", () =>
  forAll({ pieces, map: addressMap, style }, ({ pieces, map, style }) => {
    const mapped = mapAddresses(style(`${written(pieces)}end\n`), map);
    expect(mapped).toBe(style(`${written(pieces, map)}end\n`));
  }));

test("just the whole addresses are found, and the part of a map that is within a text does as much as all of it", () =>
  forAll({ pieces, map: addressMap }, ({ pieces, map }) => {
    const text = written(pieces);
    const found = addressesIn(text).filter((address) => [...IPV4, ...IPV6].includes(address));
    expect(found).toEqual(pieces.flatMap(({ address }) => address ?? []));
    expect(mapAddresses(text, mapWithin(text, map))).toBe(mapAddresses(text, map));
  }));

test("the reverse move gives any text back", () => {
  const text = fc.string({ unit: oneOf(...IPV4, ...IPV6, ..." \n,=/[]-_\xE4"), maxLength: 12 });
  return forAll(
    { text: text.filter((one) => !/[\da]fd00|[\da]2001|[\da]1?10\.0/.test(one)), map: addressMap },
    ({ text, map }) => expect(mapAddresses(mapAddresses(text, map), inverse(map))).toBe(text),
  );
});

test("moves that are composed do what they do one after the other", () =>
  forAll({ pieces, maps: fc.array(addressMap, { maxLength: 4 }) }, ({ pieces, maps }) =>
    expect(mapAddresses(written(pieces), composeMaps(maps))).toBe(maps.reduce(mapAddresses, written(pieces))),
  ));

test("an IPv6 address follows in any spelling", () => {
  const groups = fc.array(oneOf(0, 0, 1, 0xa, 0xbeef, 0x20), { minLength: 7, maxLength: 7 });
  return forAll(
    { groups, width: oneOf(1, 4), upper: fc.boolean(), short: fc.boolean() },
    ({ groups, width, upper, short }) => {
      const full = [0xfd00, ...groups].map((group) => group.toString(16).padStart(width, "0")).join(":");
      const spelled = short ? full.replace(/(:0+)+(:|$)/, "::") : full;
      const text = `https://[${upper ? spelled.toUpperCase() : spelled}]:6443 ${spelled}/64`;
      expect(mapAddresses(text, { [parseAddress(full)]: "fd99::9" })).toBe("https://[fd99::9]:6443 fd99::9/64");
    },
  );
});
