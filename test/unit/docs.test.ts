import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { format, resolveConfig } from "prettier";
import { expect, test } from "vitest";
import { CAUSES } from "../../provider/diagnose/causes.ts";
import { RISKS } from "../../provider/diagnose/risks.ts";
import { DISTROS } from "../../provider/distros/index.ts";

const ROOT = join(import.meta.dirname, "../..");
const PAGES = globSync(["*.md", "docs/**/*.md"], { cwd: ROOT });

const proseOf = (page) => readFileSync(join(ROOT, page), "utf8").replace(/^ *```[^]*?^ *```/gm, "");

/** As GitHub makes them: a heading that repeats gets a number. */
function anchorsOf(page) {
  const slugs = (proseOf(page).match(/(?<=^#+ ).*/gm) ?? []).map((heading) =>
    heading
      .toLowerCase()
      .replace(/\]\(.*?\)|[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
}

function linksOf(page) {
  const targets =
    proseOf(page)
      .replace(/`[^`\n]*`/g, "")
      .match(/(?<=\]\(|^\[.+\]: )[^\s)]+/gm) ?? [];
  return targets
    .filter((target) => !/^[a-z]+:/.test(target))
    .map((target) => {
      const [path, anchor] = decodeURI(target).split("#");
      return { target, anchor, file: path ? join(dirname(page), path) : page };
    });
}

test.each(PAGES)("every relative link and anchor in %s resolves", (page) => {
  const resolves = ({ file, anchor }) => existsSync(join(ROOT, file)) && (!anchor || anchorsOf(file).includes(anchor));
  expect(
    linksOf(page)
      .filter((link) => !resolves(link))
      .map(({ target }) => target),
  ).toEqual([]);
});

test("every page can be reached from the README", () => {
  const reached = new Set(["README.md"]);
  for (const page of reached) for (const { file } of linksOf(page)) if (PAGES.includes(file)) reached.add(file);
  expect(PAGES.filter((page) => !reached.has(page))).toEqual([]);
});

const ALL_CAUSES = [...new Set([...CAUSES, ...DISTROS.supported.flatMap((distro) => distro.causes)])];

test("each cause has a reason of its own", () => {
  expect(new Set(ALL_CAUSES.map(({ reason }) => reason)).size).toBe(ALL_CAUSES.length);
});

test("every risk has its row", () => {
  const page = readFileSync(join(ROOT, "docs/health.md"), "utf8").replace(/ +/g, " ");
  expect(RISKS.map(({ reason, sees }) => `| \`${reason}\` | ${sees} |`).filter((row) => !page.includes(row))).toEqual(
    [],
  );
});

test("the table of reasons is made from the list of causes", async () => {
  const page = join(ROOT, "docs/repairs/reasons.md");
  const rows = ALL_CAUSES.toSorted((a, b) => Number(a.manual.change ?? 0) - Number(b.manual.change ?? 0)).map(
    ({ reason, manual }) =>
      `| \`${reason}\` | ${manual.change ? "change" : "fault"} | ${manual.sees} | ${manual.does} |`,
  );
  const table = ["| Reason | Kind | What you see | What `up` does |", "| - | - | - | - |", ...rows].join("\n");
  const text = readFileSync(page, "utf8").replace(/^\|[^]*/m, () => table);
  await expect(await format(text, { ...(await resolveConfig(page)), parser: "markdown" })).toMatchFileSnapshot(page);
});

test("the README's preview has only lines of the real one", () => {
  const [, shown] = /diff-wiped-master\.txt[^]*?```\n([^]*?)```/.exec(readFileSync("README.md", "utf8"));
  const real = readFileSync("test/golden/diff-wiped-master.txt", "utf8").split("\n");
  expect(shown).toContain("EtcdMember: (replace)");
  expect(shown.split("\n").filter((line) => !real.includes(line))).toEqual([]);
});
