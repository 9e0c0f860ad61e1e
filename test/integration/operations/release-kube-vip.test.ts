import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { releaseScript } from "../../../provider/operations/network/release-kube-vip.ts";

test("only an address that stands alone is taken off, in a network namespace of the test's own", () => {
  const script = `
    for address in 198.18.1.1/16 198.18.1.10/32 198.18.1.100/32 2001:2::5/128; do ip address add $address dev lo; done
    ${["198.18.1.1", "198.18.1.10", "198.18.1.99", "2001:2::5"].map((address) => releaseScript(address).source).join("\n")}
    ip -o address show`;
  const left = execFileSync("unshare", ["--net", "sh", "-ec", script], { encoding: "utf8" });
  expect(left.match(/\S+\/\d+/g)).toEqual(["198.18.1.1/16", "198.18.1.100/32"]);
});
