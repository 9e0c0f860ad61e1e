import { describe, expect, test } from "vitest";
import { namesDialled } from "../../../provider/formats/backends.ts";
import {
  asVrrpBackup,
  editBackends,
  editVrrpPeers,
  readVirtualAddresses,
  withInterim,
  withoutInterim,
} from "../../../provider/formats/balancer.ts";
import { BALANCER_FORMS, REPLACING } from "../support/balancer-forms.ts";
import { FILE_STYLES } from "../support/file-styles.ts";

const edit = (text, change = REPLACING) => editBackends(text, 6443, change);

describe.each(FILE_STYLES)("with %s", (_, styled) => {
  test.each(Object.entries(BALANCER_FORMS))("m3 takes m2's place, once: %s", (_, form) => {
    expect(edit(styled(form([1, 2])))).toBe(styled(form([1, 3])));
    expect(edit(styled(form([1, 3])))).toBe(styled(form([1, 3])));
  });
});

const ADDING = { ...REPLACING, keep: ["10.0.1.1", "10.0.1.2", "m2.example"], drop: [] };
const api = (...servers) => `backend api\n${servers.map((server) => `  server ${server}\n`).join("")}`;
const upstream = (...servers) => `upstream api {\n${servers.map((server) => `  server ${server};\n`).join("")}}\n`;

test.each([
  [api, ["m2 10.0.1.2:6443 check disabled"], "m3 10.0.1.3:6443 check"],
  [api, ["m2 10.0.1.2:6443 backup weight 0 check # backup"], "m3 10.0.1.3:6443 check # backup"],
  [api, ["m1 10.0.1.1:6443 weight 10", "m2 10.0.1.2:6443 weight 0"], "m3 10.0.1.3:6443 weight 10"],
  [
    api,
    ["m2 10.0.1.2:6443 id 2 cookie B addr 10.0.1.2 track x/m2"],
    "m3 10.0.1.3:6443 cookie m3 addr 10.0.1.3 track x/m3",
  ],
  [api, ["m2 10.0.1.2:6443 verifyhost kubernetes sni str(m2)"], "m3 10.0.1.3:6443 verifyhost kubernetes sni str(m3)"],
  [api, ["m2 m2.example:6443"], "m3 10.0.1.3:6443"],
  [upstream, ["10.0.1.2:6443 max_fails=2 down"], "10.0.1.3:6443 max_fails=2"],
  [upstream, ["10.0.1.1:6443", "10.0.1.2:6443 backup"], "10.0.1.3:6443"],
])("a newcomer takes nothing that is one server's own (%#)", (list, servers, added) => {
  expect(edit(list(...servers), ADDING)).toBe(list(...servers, added));
});

test("a real_server that rests is no model for one that is to serve", () => {
  const server = (n, weight) => `  real_server 10.0.1.${n} 6443 {\n    weight ${weight}\n  }\n`;
  const file = (servers) => `virtual_server 10.0.1.100 6443 {\n${servers}}\n`;
  expect(edit(file(server(2, 0)), ADDING)).toBe(file(server(2, 0) + server(3, 1)));
});

test("no list is left in a state that nginx rejects", () => {
  const leaving = { ...REPLACING, add: [] };
  expect(edit(upstream("10.0.1.2:6443", "10.0.1.1:6443 backup"), leaving)).toBe(upstream("10.0.1.1:6443"));
  expect(edit(upstream("10.0.1.2:6443"), leaving)).toBe(upstream("10.0.1.2:6443"));
});

test.each([
  "listen shop\n  bind :80,:443\n  server m1 10.0.1.1 check\n  server m2 10.0.1.2 check\n",
  "frontend shop\n  bind :443\n  default_backend shop\nbackend shop\n  server m2 10.0.1.2 check port 6443\n",
  "backend shop\n  server m2 10.0.1.2:8080 check port 6443\n",
  "backend shop\n  server m2 m2.test:443\n  server socket unix@/run/m2:6443\n",
  "upstream shop {\n  server 10.0.1.2;\n  server m2.test:8080;\n}\nserver {\n  listen 6443;\n}\n",
  "virtual_server 10.0.1.100 443 {\n  real_server 10.0.1.2 {\n    TCP_CHECK {\n      connect_port 6443\n    }\n  }\n}\n",
])("a website on the same hosts is not the API's list (%#)", (website) => {
  expect(edit(website + api("m2 10.0.1.2:6443"))).toBe(website + api("m3 10.0.1.3:6443"));
});

test.each([
  ["ipv6@fd00::2:6443", "ipv6@fd00::3:6443"],
  ["[FD00:0::2]:6443", "[fd00::3]:6443"],
  ["fd00::2: check port 6443", "fd00::3: check port 6443"],
])("an IPv6 server keeps its spelling: %s", (before, after) => {
  const change = { keep: [], drop: ["fd00::2"], add: [{ name: "m3", address: "fd00::3" }] };
  expect(edit(api(`m2 ${before}`), change)).toBe(api(`m3 ${after}`));
});

test("a live move drains a server that goes by its name", () => {
  const text = api("m1 m1.test:6443", "m2 m2.test:6443");
  const interim = { port: 6443, drained: "10.0.1.2", names: { "m2.test": "10.0.1.2" }, servers: {}, listeners: {} };
  expect(withInterim(text, interim)).toMatch(/^ {2}server m1 .*\n#\S+ {2}server m2 /m);
  expect(withoutInterim(withInterim(text, interim))).toBe(text);
});

test("a server's own name, and a comment, are not looked up", () => {
  const text = `${api("m1 10.0.1.1:6443 # m4:6443", "a m2")}proxy_pass http://m3/;\n`;
  expect(namesDialled(text).filter((name) => name.startsWith("m"))).toEqual(["m2", "m3"]);
});

test.each([
  ["a style sheet", "", ".server{color:red;}"],
  ["servers", "upstream a {", " server 10.0.1.1:6443;"],
  ["blanks", "server m1 10.0.1.1:6443", " "],
  ["quotes", "server ", `\\"'`],
  ["open blocks", "", "real_server 10.0.1.1 6443 { unicast_peer { "],
  ["unended statements", "upstream a {", " server x"],
])("the work on one line of %s grows no faster than the line", (_, head, piece) => {
  const cost = (bytes) => {
    const text = head + piece.repeat(bytes / piece.length);
    const before = process.cpuUsage();
    edit(text);
    editVrrpPeers(text, REPLACING);
    withInterim(text, { port: 6443, drained: "10.0.1.1", servers: {}, listeners: {} });
    asVrrpBackup(text, "eth0");
    readVirtualAddresses(text);
    namesDialled(text);
    const { user, system } = process.cpuUsage(before);
    return user + system;
  };
  // One line of sixteen times the length, against sixteen lines. Quadratic work would cost sixteen times as much.
  const small = Array.from({ length: 16 }, () => cost(2 ** 16)).reduce((sum, one) => sum + one);
  expect(Math.min(cost(2 ** 20), cost(2 ** 20)) / small).toBeLessThan(6);
});
