import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { addressesHeld } from "../../../provider/formats/held-addresses.ts";
import { networksLeft } from "../../../provider/formats/networks.ts";
import { searchFiles } from "../../../provider/observe/scan/files.ts";
import { FILE_STYLES } from "../../unit/support/file-styles.ts";
import { authority, leaf } from "../../unit/support/pki.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";

const folder = scratchFolder();
const MAP = { "10.0.1.2": "10.0.2.2", "fd00:1::a": "fd00:2::a" };

async function search(name, files, links = {}) {
  const at = (path) => join(folder, name, path);
  mkdirSync(at("etc"), { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), content, "latin1");
  }
  for (const [path, target] of Object.entries(links)) symlinkSync(target, at(path));
  const found = await searchFiles(localShell, [at("etc"), at("missing")], Object.keys(MAP));
  const holding = found.files.filter(({ content }) => addressesHeld(content, MAP).length > 0);
  return { ...found, held: holding.map(({ path }) => path.slice(at("").length + 1)).sort() };
}

test("the search finds every spelling and certificate, and no longer address or version", async () => {
  const found = await search("spellings", {
    "etc/it's a * $(name):1": "url=http://10.0.1.2:80/",
    "etc/deep/a/b/c/d/e/f/g/six": "[FD00:0001:0:0:0:0:0:000A]:80",
    "etc/tls.crt": leaf(authority("own"), "/CN=a", ["fd00:1::a"]).certificate,
    "etc/other.crt": leaf(authority("own"), "/CN=a", ["10.0.1.21"]).certificate,
    "etc/longer": "10.0.1.21 110.0.1.2 v10.0.1.2 10.0.1.2.5 fd00:1::ab",
    "etc/binary": "\0 10.0.1.2",
    "etc/large": "10.0.1.2\n".repeat(200_000),
    "etc/empty": "",
  });
  expect(found.held).toEqual(["etc/deep/a/b/c/d/e/f/g/six", "etc/it's a * $(name):1", "etc/tls.crt"]);
  expect(found).toMatchObject({ binary: 1, large: 1 });
  expect(found.fault).toBeUndefined();
});

test("a file is found once, however many links lead to it", async () => {
  const found = await search(
    "links",
    { "etc/real": "10.0.1.2", "opt/file": "10.0.1.2", "opt/folder/file": "10.0.1.2" },
    {
      "etc/alias": "real",
      "etc/out": "../opt/file",
      "etc/folder": "../opt/folder",
      "etc/loop": ".",
      "etc/broken": "x",
    },
  );
  expect(found.held).toEqual(["etc/folder/file", "etc/out", "etc/real"]);
  expect(found.files.find(({ path }) => path.endsWith("real")).aliases).toHaveLength(2);
});

test("the search finds an address that follows an option or an escape", async () => {
  const texts = ["mysql -h10.0.1.2", '"a\\n10.0.1.2"', "%2F10.0.1.2", "%5Bfd00:1::a%5D", "^10\\.0\\.1\\.2$"];
  const files = Object.fromEntries(texts.map((text, index) => [`etc/${index}`, text]));
  expect((await search("escapes", { ...files, "etc/path": "/data/10.0.1.2" })).held).toEqual(Object.keys(files));
});

test("a file is found whatever its name", async () => {
  const root = join(folder, "names", "etc");
  mkdirSync(root, { recursive: true });
  const names = ["\xC5\xE4", "\xD6\xC3", "a\nb", "a\r", "\xE9\x85\x8D", "c\nd/e"];
  mkdirSync(`${root}/c\nd`);
  for (const name of names) writeFileSync(Buffer.from(`${root}/${name}`, "latin1"), `10.0.1.2 ${name}`, "latin1");
  const { files } = await search("names", {});
  expect(Object.fromEntries(files.map(({ path, content }) => [path.slice(root.length + 1), content.slice(9)]))).toEqual(
    {
      "\uDCC5\uDCE4": "\xC5\xE4",
      "\uDCD6\uDCC3": "\xD6\xC3",
      "a\nb": "a\nb",
      "a\r": "a\r",
      "c\nd/e": "c\nd/e",
      配: "\xE9\x85\x8D",
    },
  );
});

test("a bundle of CAs is not read, but a chain is", async () => {
  const { certificate } = leaf(authority("own"), "/CN=a", ["10.0.1.2"]);
  const found = await search("bundles", { "etc/chain": certificate.repeat(8), "etc/bundle": certificate.repeat(9) });
  expect(found.held).toEqual(["etc/chain"]);
});

test("a folder that holds nothing gives nothing", async () => {
  expect(await search("nothing", {})).toEqual({ files: [], held: [], binary: 0, large: 0 });
});

test.each(FILE_STYLES)("a file with %s is read byte for byte", async (name, style) => {
  const content = style("10.0.1.2 a\nb\n");
  expect(await search(name, { "etc/file": content })).toMatchObject({ held: ["etc/file"], files: [{ content }] });
});

test.each([
  ["/data 10.0.1.0/24(rw)", ["10.0.1.0/24"]],
  ["/data 10.0.1.0/255.255.255.0(rw)", ["10.0.1.0/255.255.255.0"]],
  ["NO_PROXY=localhost,10.0.1.0/25,FD00:1::/64", ["10.0.1.0/25", "FD00:1::/64"]],
  ["NO_PROXY=10.0.1.0/24,10.0.2.0/24", []],
  ["/data 10.0.1.2/24(rw)", []],
  ["10.0.0.0/16 0.0.0.0/0 10.0.1.128/25 10.0.1.0/99", []],
])("in %s the networks that were left are %j", async (line, networks) => {
  const { files } = await search("networks", { "etc/file": line });
  expect(files.flatMap(({ content }) => networksLeft(content, MAP))).toEqual(networks);
});
