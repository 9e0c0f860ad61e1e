import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { CAUSES } from "../../provider/diagnose/causes.ts";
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

test("each cause has a reason of its own, and those are the ones that the manual lists", () => {
  const causes = new Set([...CAUSES, ...DISTROS.supported.flatMap((distro) => distro.causes)]);
  const listed = proseOf("docs/repairs/reasons.md").match(/(?<=^\| `)\w+/gm);
  expect(listed.sort()).toEqual([...causes].map(({ reason }) => reason).sort());
});
