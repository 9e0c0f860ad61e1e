import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { saveFile } from "../clients/local-file.ts";
import { readYaml } from "../formats/text.ts";
import { messageOf, RepairError } from "../problem.ts";
import { projectFileIn } from "../spec/project.ts";
import { installedIn, PACKAGE, schemaFrom } from "./package.ts";
import { print } from "./print.ts";

const PROGRAM = "stacks/index.ts";
const SDK = "@pulumi/pulumi";
const MANIFEST = "package.json";
/** Without this query, Pulumi rewrites an `.attrs` file in place at each save. A kill can leave it empty, and the state unreadable. */
const LOCAL_BACKEND = "file://~/?metadata=skip";

const json = (value: object, indent = "  "): string => `${JSON.stringify(value, undefined, indent)}\n`;

function readIfThere(folder: string, path: string): string | undefined {
  return existsSync(join(folder, path)) ? readFileSync(join(folder, path), "utf8") : undefined;
}

export function checkFolder(folder: string): void {
  const refuse = (found: string): never => {
    throw new RepairError(
      `${found} Nothing was written. Use another folder, or declare a Cluster in your own program.`,
    );
  };
  const project = readIfThere(folder, "Pulumi.yaml");
  const isOthers = project !== undefined && readYaml<{ main?: string }>(project)?.main !== PROGRAM;
  if (isOthers || (project === undefined && projectFileIn(folder))) refuse("this folder holds another Pulumi project.");
  if (statSync(join(folder, "stacks"), { throwIfNoEntry: false })?.isFile()) refuse("stacks is a file here.");
  if (project === undefined && readIfThere(folder, PROGRAM)?.includes("kubemend") === false)
    refuse(`${PROGRAM} is another program.`);
}

function parseManifest(text: string): { type?: string } {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch (error) {
    throw new RepairError(`${MANIFEST} is not valid JSON, so nothing was written: ${messageOf(error)}`);
  }
}

function mayHoldCode(folder: string): boolean {
  return readdirSync(folder, { withFileTypes: true }).some((entry) =>
    entry.isDirectory() ? !/^(\..*|node_modules)$/.test(entry.name) : /\.[jt]sx?$/.test(entry.name),
  );
}

/** The program is an ES module. Where saying so for the whole folder could break other code, it is said for stacks/. */
function moduleMark(folder: string): { path: string; content: string; amends?: boolean }[] {
  const text = readIfThere(folder, MANIFEST);
  const manifest = parseManifest(text ?? "{}");
  if (manifest.type === "module") return [];
  if (manifest.type ?? mayHoldCode(folder)) return [{ path: `stacks/${MANIFEST}`, content: json({ type: "module" }) }];
  if (text === undefined) return [{ path: MANIFEST, content: json({ private: true, type: "module" }) }];
  return [{ path: MANIFEST, content: json({ ...manifest, type: "module" }, /^[ \t]+/m.exec(text)?.[0]), amends: true }];
}

function nextSteps(folder: string): string[] {
  return [
    ...(installedIn(folder) ? [] : ["npm install PACKAGE    # kubemend's tarball or git URL"]),
    ...(installedIn(folder, SDK) ? [] : [`npm install ${SDK}`]),
    `pulumi login '${LOCAL_BACKEND}'    # unless you are logged in`,
    "npx kubemend adopt root@MASTER --stack NAME",
    "pulumi preview",
  ];
}

function writeProject(folder: string): void {
  const schemas = { [schemaFrom(folder, folder)]: "stacks/Pulumi.*.yaml" };
  const files: ReturnType<typeof moduleMark> = [
    ...["Pulumi.yaml", PROGRAM].map((path) => ({ path, content: readFileSync(join(PACKAGE, path), "utf8") })),
    ...moduleMark(folder),
    { path: ".vscode/settings.json", content: json({ "yaml.schemas": schemas }) },
    { path: ".gitignore", content: "node_modules/\n*.kubemend-backup\n" },
  ];
  for (const { path, content, amends } of files) {
    const target = join(folder, path);
    if (!amends && existsSync(target)) {
      print(`Kept ${path} as it is.`);
      continue;
    }
    mkdirSync(dirname(target), { recursive: true });
    saveFile(target, content);
    print(amends ? `Added "type": "module" to ${path}.` : `Wrote ${path}.`);
  }
}

export function init(folder: string): number {
  checkFolder(folder);
  writeProject(folder);
  print(["\nNext:", ...nextSteps(folder).map((step) => `  ${step}`)].join("\n"));
  return 0;
}

/** Links, since the registry may be one of the things that are down. */
function linkPackages(folder: string): void {
  const sdk = dirname(createRequire(import.meta.url).resolve(`${SDK}/package.json`));
  for (const [name, target] of Object.entries({ kubemend: PACKAGE, [SDK]: sdk })) {
    const link = join(folder, "node_modules", name);
    if (installedIn(folder, name)) continue;
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(target, link);
    print(`Linked node_modules/${name} to ${target}. To keep this project, \`npm install\` it later.`);
  }
}

function isLoggedIn(): boolean {
  const { PULUMI_BACKEND_URL, PULUMI_ACCESS_TOKEN, PULUMI_CREDENTIALS_PATH, PULUMI_HOME } = process.env;
  const credentials = readIfThere(
    PULUMI_CREDENTIALS_PATH || PULUMI_HOME || join(homedir(), ".pulumi"),
    "credentials.json",
  );
  return Boolean(PULUMI_BACKEND_URL || PULUMI_ACCESS_TOKEN || /"current":\s*"[^"]/.test(credentials ?? ""));
}

/** Makes a project in which `pulumi up` works at once. */
export function startProject(folder: string): void {
  linkPackages(folder);
  writeProject(folder);
  if (isLoggedIn()) return;
  saveFile(join(folder, "Pulumi.yaml"), `${readIfThere(folder, "Pulumi.yaml")}backend:\n  url: ${LOCAL_BACKEND}\n`);
  print("Pulumi is not logged in, so this project keeps its state in ~/.pulumi.");
}
