import { expect, test } from "vitest";
import { standInApi } from "../support/stand-in-api.ts";

const OK = [200, "ok"];
const FAILING = [500, "[+]ping ok\n[-]etcd failed: reason withheld\ncheck failed"];

test("a stand-in without /readyz is ready when /healthz says so", async () => {
  const api = await standInApi({ "/healthz": OK });
  await expect(api.assertReady()).resolves.toBeUndefined();
});

test.each([
  ["/healthz", { "/healthz": FAILING }],
  ["/readyz", { "/readyz": FAILING, "/healthz": OK }],
])("a stand-in whose %s fails is not ready, and the failed check is named", async (path, replies) => {
  const api = await standInApi(replies);
  await expect(api.assertReady()).rejects.toThrow(`GET ${path} answered 500: [-]etcd failed: reason withheld`);
});

test("a stand-in with a certificate for another name is not trusted", async () => {
  const api = await standInApi({ "/readyz": OK }, "elsewhere");
  await expect(api.assertReady()).rejects.toThrow(/altnames/);
});

test("a list is read to its last page, and is empty where the kind does not exist", async () => {
  const pages = { "": { items: [1, 2], metadata: { continue: "next" } }, next: { items: [3], metadata: {} } };
  const api = await standInApi({ "/things": (query) => [200, pages[query.get("continue")]] });
  expect(await api.list("/things")).toEqual([1, 2, 3]);
  expect(await api.list("/others")).toEqual([]);
});

test("while etcd hangs by turns, a read is made anew, and a write or a refusal is not", async () => {
  const turns = [[], [500, "etcdserver: request timed out"], [200, { gitVersion: "v1.34.3" }]];
  let [denials, writes] = [0, 0];
  const api = await standInApi({
    "/version": () => turns.shift(),
    "/denied": () => (denials++, [403, "no"]),
    "/written": () => (writes++, [500, "etcdserver: request timed out"]),
  });
  api.repeatAfter = 1;
  expect(await api.version()).toBe("v1.34.3");
  api.repeatAfter = 60;
  await expect(api.get("/denied")).rejects.toThrow("403");
  await expect(api.patch("/written", {})).rejects.toThrow("500");
  expect([denials, writes]).toEqual([1, 1]);
});
