// Runs the scripts for real, each in a network namespace of its own that leads nowhere.
import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { sh } from "../../../provider/formats/shell.ts";
import { attach, detach, undoAttach, undoDetach } from "../../../provider/operations/network/attachment.ts";

const at = (address, prefix, gateway, device = "eth0") => ({ address, prefix, gateway, device });
const OLD = at("198.18.1.2", 24, "198.18.1.254");

/** Returns what `scripts` print, on a host that has only the old address. */
function onHost({ from }, ...scripts) {
  const { source } = sh`
    ip link add name eth0 type veth peer name eth1; for link in lo eth0 eth1; do ip link set $link up; done
    echo 0 >/proc/sys/net/ipv4/conf/all/promote_secondaries; echo 0 >/proc/sys/net/ipv4/conf/eth0/promote_secondaries
    ip addr add ${`${from.address}/${from.prefix}`} dev eth0 ${from.address.includes(":") ? ["nodad"] : []}
    ip route add default via ${from.gateway}
    ${scripts}`;
  return execFileSync("unshare", ["--map-root-user", "--net", "sh", "-e"], { input: source, encoding: "utf8" });
}

const STATE = sh`ip -o addr show scope global; ip route; ip -6 route | sed /fe80/d; ip rule; ip -6 rule`;
const route = (...words) => sh`ip -o route get ${words}`;

describe.each([
  ["another subnet", OLD, at("198.18.2.2", 24, "198.18.2.254"), "198.18.2.3", "198.19.0.1"],
  ["the same subnet", OLD, at("198.18.1.42", 24, OLD.gateway), "198.18.1.3", "198.19.0.1"],
  ["a wider subnet", OLD, at("198.18.1.42", 16, "198.18.0.1"), "198.18.1.3", "198.19.0.1"],
  ["another interface", OLD, at("198.18.2.2", 24, "198.18.2.254", "eth1"), "198.18.2.3", "198.19.0.1"],
  [
    "another IPv6 subnet",
    at("2001:2:0:1::2", 64, "2001:2:0:1::1"),
    at("2001:2:0:2::2", 64, "2001:2:0:2::1"),
    "2001:2:0:2::3",
    "2001:2:0:9::1",
  ],
  [
    "the same IPv6 subnet",
    at("2001:2:0:1::2", 64, "2001:2:0:1::1"),
    at("2001:2:0:1::42", 64, "2001:2:0:1::1"),
    "2001:2:0:1::3",
    "2001:2:0:9::1",
  ],
])("a move to %s", (_, from, to, neighbour, far) => {
  const change = { from, to };
  const outwards = [route(to.address), route(neighbour), route(far)];

  function expectFromNewAddress(output) {
    const routes = output.trim().split("\n");
    expect(routes).toEqual(Array(3).fill(expect.stringContaining(` src ${to.address} `)));
    expect(routes[2]).toContain(`via ${to.gateway} dev ${to.device}`);
  }

  test("starts connections at the new address, and answers at the old one through the old gateway", () => {
    expectFromNewAddress(onHost(change, attach(change), attach(change), ...outwards));
    expect(onHost(change, attach(change), route(far, "from", from.address))).toContain(`via ${from.gateway} dev eth0`);
  });

  test("can be undone", () => {
    expect(onHost(change, attach(change), undoAttach(change, false), STATE)).toBe(onHost(change, STATE));
  });

  test("leaves nothing of the old address, and that can be undone too", () => {
    const moved = [attach(change), detach(change, [])];
    expectFromNewAddress(onHost(change, ...moved, ...outwards));
    expect(onHost(change, ...moved, STATE)).not.toMatch(new RegExp(`${from.address}\\b|32700`));
    const back = onHost(
      change,
      ...moved,
      sh`set +e; exec 2>/dev/null`,
      undoDetach(change),
      route(far, "from", from.address),
    );
    expect(back).toContain(`via ${from.gateway} dev eth0`);
  });
});
