import ts from "typescript";
import { expect, test } from "vitest";

const program = ts.createProgram(
  [
    "provider/index.ts",
    "provider/pulumi/args.ts",
    "provider/pulumi/cluster.ts",
    "provider/pulumi/outputs.ts",
    "provider/pulumi/resources.ts",
    "provider/formats/roles.ts",
    "provider/model/newest-backup.ts",
  ],
  {
    noResolve: true,
    noLib: true,
    types: [],
    module: ts.ModuleKind.NodeNext,
    allowImportingTsExtensions: true,
  },
);
const checker = program.getTypeChecker();
const exportsOf = (path) => checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(path)));
const exported = exportsOf("provider/index.ts").map((symbol) => checker.getAliasedSymbol(symbol));

test("every type of the arguments is exported", () => {
  const names = (symbols) => symbols.map(({ name }) => name);
  expect(names(exported)).toEqual(expect.arrayContaining([...names(exportsOf("provider/pulumi/args.ts")), "Role"]));
});

test("every export, and each of its public members, has a doc comment", () => {
  const symbols = exported.flatMap((symbol) => [symbol, ...(symbol.members?.values() ?? [])]);
  const visible = symbols.filter(({ name }) => !name.includes("#"));
  expect(visible.map(({ name }) => name)).toEqual(expect.arrayContaining(["Cluster", "provider", "hostKey"]));
  expect(
    visible.filter((symbol) => symbol.getDocumentationComment(checker).length === 0).map(({ name }) => name),
  ).toEqual([]);
});
