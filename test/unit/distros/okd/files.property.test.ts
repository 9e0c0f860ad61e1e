import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readYaml } from "../../../../provider/formats/text.ts";
import { withKubeletArguments, withMembers } from "../../../../provider/installers/playbooks/configs.ts";
import { editRecords, nameserversIn, withNameservers } from "../../../../provider/installers/playbooks/resolvers.ts";
import { comment, endedStyle, forAll, IPV4, masters, oneOf, quote, some, style } from "../../support/arbitraries.ts";

const each = (machines, write) => machines.map(write).join("");
const RECORDS = [
  ({ name, address }) => `address=/${name}/${address}\n`,
  ({ name, address }) => `host-record=${name},${address}\n`,
];

test("dnsmasq's records follow the nodes in the file's own form, and its other lines stay", () =>
  forAll({ masters, record: oneOf(...RECORDS), style: endedStyle }, ({ masters, record, style }) => {
    const file = (machines) =>
      style(`domain-needed\n# address=/m1/192.0.2.1\naddress=/m1-apps/192.0.2.1\n${each(machines, record)}`);
    const edit = (text) =>
      editRecords(
        text,
        masters.joined,
        masters.left.map(({ name }) => name),
      );
    expect(edit(file(masters.before))).toBe(file(masters.after));
    expect(edit(file(masters.after))).toBe(file(masters.after));
  }));

test("name servers that are missing come first, once", () =>
  forAll({ old: some(IPV4), wanted: some(IPV4), style }, ({ old, wanted, style }) => {
    const edited = withNameservers(style(`${each(old, (one) => `nameserver ${one}\n`)}search test\n`), wanted);
    expect(nameserversIn(edited)).toEqual([...wanted.filter((one) => !old.includes(one)), ...old]);
    expect(edited).toContain("search test");
    expect(withNameservers(edited, wanted)).toBe(edited);
  }));

test("a master's list of members follows them, and all around it stays", () =>
  forAll({ masters, flow: fc.boolean(), quote, comment, style }, ({ masters, flow, quote, comment, style }) => {
    const urls = (machines) => machines.map(({ name }) => `https://${name}:2379`);
    const [head, tail] = [`etcdClientInfo:${comment}\n  urls:`, `\n  # more\n  ca: ca.crt${comment}\n`];
    const list = flow
      ? ` [${urls(masters.before).map((url) => quote + url + quote)}]`
      : each(urls(masters.before), (url) => `\n  - ${quote}${url}${quote}${comment}`);
    const edited = withMembers(style(head + list + tail), masters.after, masters.left);
    expect(readYaml(edited)).toEqual({ etcdClientInfo: { urls: urls(masters.after), ca: "ca.crt" } });
    expect(edited.replace(/(?<=urls:)[^]*(?=\n {2}# more)/, "")).toBe(style(head + tail).replace(/(?<=urls:)\r/, ""));
    expect(withMembers(edited, masters.after, masters.left)).toBe(edited);
  }));

test("the kubelet's arguments read back, and the other settings and the comments stay", () => {
  const old = oneOf(
    "",
    "kubeletArguments:\n",
    "kubeletArguments: null\n",
    "kubeletArguments:\n  max-pods:\n  - '40'\n  kube-reserved: [cpu=1]\n",
  );
  const wanted = fc.dictionary(oneOf("kube-reserved", "system-reserved"), oneOf(["cpu=200m,memory=1Gi"], ["1"]), {
    noNullPrototype: true,
    minKeys: 1,
  });
  return forAll({ old, wanted, comment, style }, ({ old, wanted, comment, style }) => {
    const text = style(`nodeName: n\xC3\x85${comment}\n${old}mode: "0644"\n`);
    const edited = withKubeletArguments(text, wanted);
    const before = readYaml(text);
    expect(readYaml(edited)).toEqual({ ...before, kubeletArguments: { ...before.kubeletArguments, ...wanted } });
    for (const remark of text.match(/#[^\r\n]*/g) ?? []) expect(edited).toContain(remark);
    expect(withKubeletArguments(edited, wanted)).toBe(edited);
  });
});
