import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DISTROS } from "../../../../provider/distros/index.ts";
import { observeOkd } from "../../../../provider/installers/playbooks/observe.ts";
import { HostPool } from "../../../../provider/observe/host-pool.ts";
import { parseDeclaration } from "../../../../provider/spec/parse.ts";
import { scratchFolder } from "../../../unit/support/scratch.ts";

const scratch = scratchFolder();

function unchecked(inventory) {
  const { spec, credentials } = parseDeclaration({ inventory: "hosts" });
  return observeOkd(new HostPool({ spec, credentials, project: scratch }, DISTROS), {
    inventory,
    hosts: {},
    apiServers: [],
  });
}

test("an inventory that cannot be read is not taken for an empty one", async () => {
  const observed = await unchecked({ fault: "permission denied" });
  expect([observed.inventory, observed.fault]).toEqual([undefined, expect.stringContaining("permission denied")]);
});

test("group_vars that cannot be read are not taken for ones without node groups", async () => {
  mkdirSync(join(scratch, "group_vars"));
  expect((await unchecked({ content: "" })).fault).toBeUndefined();
  symlinkSync("gone", join(scratch, "group_vars/all.yml"));
  expect((await unchecked({ content: "" })).fault).toMatch("group_vars/all.yml");
});
