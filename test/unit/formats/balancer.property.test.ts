import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  asVrrpBackup,
  editBackends,
  editVrrpPeers,
  readBackends,
  withInterim,
  withoutInterim,
} from "../../../provider/formats/balancer.ts";
import { listChange } from "../../../provider/formats/node-changes.ts";
import {
  addressMap,
  bracketed,
  comment,
  forAll,
  gap,
  masters,
  oneOf,
  style,
  nodeChangesOf,
} from "../support/arbitraries.ts";

const changeOf = (masters) => listChange("control-plane", nodeChangesOf(masters, "control-plane"));
const each = (machines, write) => machines.map(write).join("");

const haproxy =
  (host) =>
  ({ gap, comment }, machines, others) =>
    `frontend api\n  bind ${host(others[0].address)}:8443\nbackend api\n` +
    each(machines, ({ name, address }) => `${gap}server${gap}${name}${gap}${host(address)}:6443 check${comment}\n`) +
    `backend ingress\n${each(others, ({ name, address }) => `  server ${name} ${host(address)}:443\n`)}` +
    "backend other\n  server x 192.0.2.1:6443\n";

const upstream = (servers) => (form, machines, others) =>
  `stream {\n  upstream api {${servers(
    form,
    machines.map(({ address }) => `server ${bracketed(address)}:6443 max_fails=2;`),
  )}}\n` + `  server {\n    listen ${bracketed(others[0].address)}:8443;\n  }\n}\n`;

const LINE_BY_LINE = [
  haproxy(bracketed),
  haproxy((address) => address),
  upstream(({ gap, comment }, servers) => `\n${each(servers, (server) => `${gap}${server}${comment}\n`)}  `),
];
const form = fc.record({ gap, comment });

test("the API servers' list follows the masters, once, and every other byte stays", () => {
  const onOneLine = upstream((_, servers) => ` ${servers.join(" ")} `);
  return forAll({ file: oneOf(...LINE_BY_LINE, onOneLine), form, masters, style }, ({ file, form, masters, style }) => {
    const edited = editBackends(style(file(form, masters.before, masters.before)), 6443, changeOf(masters));
    expect(edited).toBe(style(file(form, masters.after, masters.before)));
    expect(editBackends(edited, 6443, changeOf(masters))).toBe(edited);
  });
});

test("a live move drains one server and adds listeners, and takes both back without a trace", () =>
  forAll(
    { file: oneOf(...LINE_BY_LINE), form, masters, map: addressMap, style },
    ({ file, form, masters: { before }, map, style }) => {
      const text = style(file(form, before, before));
      const interim = { port: 6443, drained: before.at(-1).address, servers: {}, listeners: map };
      const edited = withInterim(text, interim);
      const serving = readBackends(edited).filter(({ port, host }) => port === 6443 && host !== "192.0.2.1");
      expect(serving.map(({ host }) => host)).toEqual(before.slice(0, -1).map(({ address }) => address));
      expect(edited.match(/:8443/g)).toHaveLength(before[0].address in map ? 2 : 1);
      expect(withInterim(edited, interim)).toBe(edited);
      expect(withoutInterim(edited)).toBe(text);
    },
  ));

const PEERS = [
  ({ gap, comment }, peers) => `\n${each(peers, ({ address }) => `${gap}${address}${comment}\n`)}  `,
  (_, peers) => ` ${each(peers, ({ address }) => `${address} `)}`,
];

const keepalived = (peers, { state = "MASTER", device = "eth0" } = {}) =>
  `vrrp_instance api {\n  state ${state}\n  interface ${device}\n  ! interface eth9\n  # unicast_peer { 10.0.1.1 fd00::1 }\n  unicast_peer {${peers}}\n  track_interface {\n    eth7\n  }\n}\n`;

test("keepalived's peers follow the masters, and what is commented out does not", () =>
  forAll({ peers: oneOf(...PEERS), form, masters, style }, ({ peers, form, masters, style }) => {
    const edited = editVrrpPeers(style(keepalived(peers(form, masters.before))), changeOf(masters));
    expect(edited).toBe(style(keepalived(peers(form, masters.after))));
    expect(editVrrpPeers(edited, changeOf(masters))).toBe(edited);
  }));

test("a newcomer's keepalived differs in its state and its interface alone", () =>
  forAll(
    { state: oneOf("MASTER", "BACKUP"), device: oneOf("ens3", "bond0.5", "$&"), style },
    ({ state, device, style }) =>
      expect(asVrrpBackup(style(keepalived(" ", { state })), device)).toBe(
        style(keepalived(" ", { state: "BACKUP", device })),
      ),
  ));
