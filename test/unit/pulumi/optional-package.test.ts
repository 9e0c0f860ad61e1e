import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { loadOptional } from "../../../provider/pulumi/optional-package.ts";

test("a package that is missing is named, with what needs it", () => {
  expect(() => loadOptional("@pulumi/absent", "cluster.provider")).toThrow(
    "cluster.provider needs the package @pulumi/absent",
  );
});

// npm puts the mark back when it updates such a package. Take it out of the lock file again.
test.each(["command", "kubernetes"])("`npm ci` does not run the script that downloads the %s plugin", (name) => {
  const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
  expect(packages[`node_modules/@pulumi/${name}`]).not.toHaveProperty("hasInstallScript");
});
