import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  addHostsBlock,
  editHosts,
  moveHosts,
  pointName,
  readHosts,
  readHostsBlock,
} from "../../../provider/formats/hosts-file.ts";
import {
  addressMap,
  comment,
  endedStyle,
  forAll,
  gap,
  inverse,
  IPV4,
  IPV6,
  masters,
  oneOf,
  style,
} from "../support/arbitraries.ts";

const form = fc.record({ indent: oneOf("", " "), gap, comment, domain: oneOf("", ".cluster.local") });
const entry = ({ name, address }) => ({ address, names: [name] });
const line = ({ indent, gap, comment, domain }, { name, address }) =>
  `${indent}${address}${gap}${domain && `${name}${domain} `}${name}${comment}\n`;
const file = (form, machines) =>
  `127.0.0.1 localhost\n${machines.map((one) => line(form, one)).join("")}# 192.0.2.9 m1\n192.0.2.1 m1-registry\n`;
const moved = (machines, map) => machines.map(({ name, address }) => ({ name, address: map[address] ?? address }));
const known = (machines) => Object.fromEntries(machines.map(({ name, address }) => [name, address]));

test("a move changes the addresses alone, is harmless twice, and can be reversed", () =>
  forAll({ form, masters, map: addressMap, style }, ({ form, masters: { before }, map, style }) => {
    const after = moved(before, map);
    const edited = moveHosts(style(file(form, before)), map, known(after));
    expect(edited).toBe(style(file(form, after)));
    expect(moveHosts(edited, map, known(after))).toBe(edited);
    expect(moveHosts(edited, inverse(map), known(before))).toBe(style(file(form, before)));
  }));

test("leavers' lines go, and newcomers get lines like their peers'", () =>
  forAll({ form, masters, style }, ({ form, masters: { before, after, joined, left }, style }) => {
    const edit = (text) =>
      editHosts(
        text,
        joined.map(entry),
        left.map(entry),
        after.map(({ name }) => name),
      );
    const edited = edit(style(file(form, before)));
    expect(edited).toBe(style(file(form, after)));
    expect(edit(edited)).toBe(edited);
  }));

test("a name that is pointed elsewhere leads there, and no other name or family changes", () => {
  const shape = { form, shared: fc.boolean(), other: oneOf("", "first", "last"), ipv6: fc.boolean(), style };
  return forAll(shape, ({ form, shared, other, ipv6, style }) => {
    const [[old, next], [second]] = ipv6 ? [IPV6, IPV4] : [IPV4, IPV6];
    const own = line({ ...form, domain: "" }, { address: old, name: shared ? "m1 api" : "api" });
    const text = style(
      `${other === "first" ? `${second} api\n` : ""}${own}${other === "last" ? `${second} api\n` : ""}::1 localhost\n`,
    );
    const edited = pointName(text, "api", next);
    const addressesOf = (name) =>
      readHosts(edited).flatMap(({ names, address }) => (names.includes(name) ? address : []));
    expect(addressesOf("api").sort()).toEqual([next, ...(other ? [second] : [])].sort());
    expect(addressesOf("m1")).toEqual(shared ? [old] : []);
    expect(edited.split(`${form.comment || "\0"}`).length).toBe(form.comment ? 2 + Number(shared) : 1);
    expect(pointName(edited, "api", next)).toBe(edited);
  });
});

test("an installer's block is added once, after all that was there, and reads back", () =>
  forAll({ form, masters, style: endedStyle }, ({ form, masters: { after }, style }) => {
    const [markers, text] = [["# BEGIN", "# END"], style(file(form, []))];
    const edited = addHostsBlock(text, markers, after.map(entry));
    expect(edited.startsWith(text)).toBe(true);
    expect(readHostsBlock(edited, markers)).toEqual(after.map(entry));
    expect(addHostsBlock(edited, markers, after.map(entry))).toBe(edited);
  }));
