import { describe, expect, test } from "vitest";
import { asVrrpBackup, editBackends, editVrrpPeers, readBackends } from "../../../provider/formats/balancer.ts";
import { FILE_STYLES } from "../support/file-styles.ts";

const TURNOVER = { keep: ["10.0.1.1"], drop: ["10.0.1.2"], add: [{ name: "m3", address: "10.0.1.3" }] };

const haproxy = (second) => `backend ingress
  server m2 10.0.1.2:443
backend other-cluster
  server x 10.9.9.9:6443
backend api
  # server old 10.0.1.2:6443
  server m1 10.0.1.1:6443 check
\tserver ${second}:6443 check inter 2s
`;

const keepalived = (peer, state = "MASTER", device = "eth0") => `vrrp_instance api {
  state ${state}
  interface ${device}
  unicast_peer {
    10.0.1.1
    ${peer}
  }
}
`;

describe.each(FILE_STYLES)("with %s", (_, styled) => {
  test("only haproxy's API section follows, once, with the owner's options", () => {
    const edited = editBackends(styled(haproxy("m2 10.0.1.2")), 6443, TURNOVER);
    expect(edited).toBe(styled(haproxy("m3 10.0.1.3")));
    expect(editBackends(edited, 6443, TURNOVER)).toBe(edited);
  });

  test("keepalived's peers follow", () => {
    expect(editVrrpPeers(styled(keepalived("10.0.1.2")), TURNOVER)).toBe(styled(keepalived("10.0.1.3")));
  });

  test("keepalived's peers on one line follow", () => {
    const peers = (list) => styled(`vrrp_instance api {\n  unicast_peer { ${list} }\n}\n`);
    expect(editVrrpPeers(peers("10.0.1.1 10.0.1.2"), TURNOVER)).toBe(peers("10.0.1.1 10.0.1.3"));
  });

  test("a newcomer's keepalived starts as a backup on its own interface", () => {
    expect(asVrrpBackup(styled(keepalived("10.0.1.2")), "ens3")).toBe(styled(keepalived("10.0.1.2", "BACKUP", "ens3")));
  });
});

test("an nginx upstream follows", () => {
  const upstream = (last) => `upstream api {\n  server 10.0.1.1:6443;\n  server ${last}:6443 max_fails=2;\n}\n`;
  expect(editBackends(upstream("10.0.1.2"), 6443, TURNOVER)).toBe(upstream("10.0.1.3"));
});

test("IPv6 backends are read with and without brackets", () => {
  expect(readBackends("server a [fd00::1]:6443\nserver b fd00::2:6443 check\n")).toEqual([
    { host: "fd00::1", port: 6443 },
    { host: "fd00::2", port: 6443 },
  ]);
});

test("a master that takes a leaver's address takes over its line", () => {
  const change = { keep: ["10.0.1.1"], drop: [], former: ["m2"], add: [{ name: "m5", address: "10.0.1.2" }] };
  expect(editBackends(haproxy("m2 10.0.1.2"), 6443, change)).toBe(haproxy("m5 10.0.1.2"));
});
