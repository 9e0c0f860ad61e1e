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
