import { expect, test, vi } from "vitest";
import { Contacts } from "../../../../provider/cli/adopt/contacts.ts";
import { describeBlindSpot, findNodes, parseLogin } from "../../../../provider/cli/adopt/find-nodes.ts";
import { observeNodes } from "../../../../provider/observe/observe.ts";
import { parseDeclaration } from "../../../../provider/spec/parse.ts";
import { Cluster } from "../../support/cluster.ts";
import { API_MANIFEST } from "../../support/kubeadm-files.ts";

vi.mock("../../../../provider/observe/observe.ts", () => ({ observeNodes: vi.fn() }));
vi.mock("../../../../provider/clients/host-key.ts", async (real) => ({
  ...(await real()),
  presentedKey: async ({ login }) => `ssh-ed25519 ${Buffer.from(login.host).toString("base64")}`,
}));
vi.mock("../../../../provider/cli/print.ts", () => ({ aside: () => undefined }));

/** Adoption on paper, from master2. master1 has founded a cluster of its own, and one API server is ready. */
async function adoptWithApiOn(server) {
  const cluster = new Cluster().adopt();
  cluster.machines.master1.data = { id: "a1", clusterId: "new", members: cluster.members.slice(0, 1), index: 20 };
  for (const other of ["master2", "master3"].filter((name) => name !== server))
    cluster.write(other, { [API_MANIFEST]: undefined });
  const seen = cluster.observed();
  const placeOf = (name) => cluster.nodes[name].address;
  const nodes = server === "master1" ? seen.api.nodes.slice(0, 1) : seen.api.nodes;
  observeNodes.mockImplementation(async ({ spec }) => {
    const read = Object.keys(seen.hosts).filter((name) => spec.nodes.some((node) => node.name === placeOf(name)));
    const byPlace = (of) => Object.fromEntries(read.flatMap((name) => (of(name) ? [[placeOf(name), of(name)]] : [])));
    return {
      ...seen,
      hosts: byPlace((name) => ({ ...seen.hosts[name], name: placeOf(name) })),
      members: byPlace((name) => seen.members[name]),
      apiServers: read.includes(server) ? [placeOf(server)] : [],
      api: read.includes(server) ? { ...seen.api, server: placeOf(server), nodes } : undefined,
    };
  });
  const contacts = new Contacts(
    ".",
    { acceptHostKeys: true },
    {},
    parseDeclaration({ nodes: { any: { state: "absent" } } }),
  );
  const observed = await findNodes(contacts, [parseLogin(placeOf("master2"))], false);
  return { found: Object.values(observed.hosts).map(({ nodeName }) => nodeName), note: describeBlindSpot(observed) };
}

test("the Nodes of a second etcd cluster are not taken for all that there are", async () => {
  const { found, note } = await adoptWithApiOn("master1");
  expect(found).toContain("worker1");
  expect(note).toMatch(/workers and balancers are listed only if you gave them/);
});

test("the real cluster's API is believed beside a second cluster", async () => {
  const { found, note } = await adoptWithApiOn("master3");
  expect(found).toContain("worker1");
  expect(note).toBe("");
});
