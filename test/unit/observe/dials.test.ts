import { expect, onTestFinished, test, vi } from "vitest";
import { dialsOn } from "../../../provider/observe/dials.ts";
import { waitFor } from "../../../provider/operations/support/wait.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster } from "../support/cluster.ts";

const NOW = 100_000;
const JUST_NOW = NOW - 2000;

/** No member serves. By `node component`, `starts` has those that have not been running for long. */
function withoutQuorum(starts = {}) {
  const cluster = new Cluster().adopt();
  const listeners = [{ address: "*", port: 2380, waiting: 0, program: "etcd" }];
  const hosts = Object.values(cluster.observed().hosts).map((host) => {
    const startedAt = Object.keys(host.startedAt).map((name) => [name, starts[`${host.name} ${name}`] ?? 0]);
    return [host.name, { ...host, listeners, readAt: NOW, startedAt: Object.fromEntries(startedAt) }];
  });
  return { spec: parseDeclaration({ nodes: cluster.nodes }).spec, hosts: Object.fromEntries(hosts) };
}

const dialledBy = (node, { spec, hosts }) =>
  dialsOn(spec, { hosts, members: {}, apiServers: [] }, hosts[node])
    .filter(({ from }) => from === node)
    .map(({ to, port }) => `${to} ${port}`);

test("a member is dialled although the API server beside it keeps failing for want of a quorum", () => {
  expect(dialledBy("master1", withoutQuorum({ "master2 kube-apiserver": JUST_NOW }))).toEqual([
    "master2 2380",
    "master3 2380",
  ]);
});

test("a member that has only just started is not dialled", () => {
  expect(dialledBy("master1", withoutQuorum({ "master2 etcd": JUST_NOW }))).toEqual(["master3 2380"]);
});

test("a blank host that is to join dials a member too, though nothing depends on that", () => {
  const { spec, hosts } = withoutQuorum();
  const seen = {
    hosts: { ...hosts, master3: { ...hosts.master3, components: {}, listeners: [] } },
    members: {},
    apiServers: [],
  };
  const dials = dialsOn(spec, seen, hosts.master1).filter(({ port }) => port === 2380);
  expect(dials.map(({ from, to, needs }) => [from, to, needs?.node])).toEqual([
    ["master1", "master2", "master1"],
    ["master2", "master1", "master1"],
    ["master3", "master1", undefined],
  ]);
});

test("a wait names a closed port once as it goes on, and again when it gives up", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const { spec, hosts } = withoutQuorum();
  // A stand-in for the hosts: master3 cannot be read, and nothing gets through to master1.
  const pool = {
    spec,
    hosts,
    peek: async (name) => (name === "master3" ? Promise.reject(new Error("lost")) : hosts[name]),
    connection: (name) => ({
      run: async ({ source }) =>
        source.includes("dialled") ? `dialled 0 ${name === "master2" ? "1 Connection refused" : "0"}` : "",
    }),
  };
  const said = [];
  const run = { spec, pool, trusted: [], stoppedAt: new Map(), say: (text) => said.push(text.trim()) };
  const waiting = waitFor(run, { for: "a quorum", seconds: 60, logOf: ["master1", "etcd"] }, async () => {
    vi.setSystemTime(Date.now() + 31_000);
    throw new Error("there is no leader");
  });
  const closed = "master1 listens at 10.0.1.1, port 2380, but master2 cannot connect to that.";
  await expect(waiting).rejects.toThrow(`for a quorum: there is no leader.\n${closed}`);
  expect(said.filter((line) => line.includes("port"))).toEqual([expect.stringContaining(closed)]);
});
