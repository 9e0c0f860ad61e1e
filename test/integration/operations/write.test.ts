import { describe, expect, test } from "vitest";
import { movesFor } from "../../../provider/analyze/addresses/moves.ts";
import { mapAddresses } from "../../../provider/formats/address.ts";
import { PARKED_FOLDER } from "../../../provider/formats/ledger.ts";
import { sh } from "../../../provider/formats/shell.ts";
import { changeHost } from "../../../provider/operations/files/write.ts";
import { parkFile, UNPARK_FILES } from "../../../provider/operations/support/redirects.ts";
import { sandboxHost } from "../support/sandbox-host.ts";

const host = await sandboxHost();
const { pool, shell } = host;
const SWAP = { "10.0.1.1": "10.0.1.2", "10.0.1.2": "10.0.1.1" };
const LIKE = { mode: "640", owner: "0:0" };
const read = (name) => shell(sh`cat ${`/mnt/etc/${name}`}`.source);
const write = (name, content?, like?) => ({ path: `/mnt/etc/${name}`, content, like });
const change = async (writes, restart = []) => changeHost(await host.begin(), "w1", { writes, restart });
const checkedBy = (command) => [{ name: "haproxy", apply: ["true"], check: ["sh", "-c", command] }];
const unpark = () => pool.connection().run(UNPARK_FILES);

const LINKS = {
  "a symbolic link": "ln -s a b",
  "a chain of links": "ln -s /mnt/etc/a c; ln -s c b",
  "a hard link": "ln a b",
  "a mount": "touch b; mount --bind a b",
};

describe.each(Object.entries(LINKS))("a file with %s to it", (_, link) => {
  const setUp = `echo 10.0.1.1 >a; chmod 640 a; ${link}`;

  test("is written once under both names, and stays one file", async () => {
    await host.reset(setUp);
    await change([write("b", "longer than before\n"), write("a", "longer than before\n")]);
    await change([write("a", "short\n")]);
    expect([await read("a"), await read("b")]).toEqual(["short\n", "short\n"]);
    expect(
      await shell("cd /mnt/etc; [ a -ef b ]; stat -c %a a; find /mnt /var/lib -name '.kubemend*' -o -name parked"),
    ).toBe("640\n");
  });

  test("is left alone if the names want different contents", async () => {
    await host.reset(setUp);
    const before = await host.state();
    await expect(change([write("a", "one\n"), write("b", "two\n")])).rejects.toThrow(
      /are one file, but need different/,
    );
    expect(await host.state()).toBe(before);
  });

  test("has followed a swap under the other name too, for a run that resumes", async () => {
    await host.reset(setUp);
    const run = await host.begin(SWAP);
    await changeHost(run, "w1", { writes: [write("b", mapAddresses("10.0.1.1\n", SWAP))], restart: [] });
    expect(movesFor(run.ledger, await pool.read(), "/mnt/etc/a")).toEqual([]);
  });
});

test("a link that leads to nothing stays, and its file gets its own content", async () => {
  await host.reset("ln -s admin.conf config");
  const run = await host.begin();
  await changeHost(run, "w1", {
    writes: [write("config", "user\n", LIKE), write("admin.conf", "admin\n", LIKE)],
    restart: [],
  });
  expect(await shell("cd /mnt/etc; readlink config; cat config")).toBe("admin.conf\nadmin\n");
  expect(run.said.join()).toContain("/mnt/etc/config is a link to /mnt/etc/admin.conf");
});

test("a new file that is reached through a linked folder too is written once", async () => {
  await host.reset("mkdir pki; ln -s pki ssl");
  await change([write("pki/ca", "ca\n", LIKE), write("ssl/ca", "ca\n", LIKE)]);
  expect(await read("ssl/ca")).toBe("ca\n");
});

test("what is no regular file is not replaced", async () => {
  await host.reset("mkfifo pipe; ln -s pipe unit");
  await expect(change([write("unit", "x", LIKE)])).rejects.toThrow("/mnt/etc/unit leads to no regular file");
  await shell("test -p /mnt/etc/pipe");
});

test("a file that someone has changed since it was read is left alone", async () => {
  await host.reset("echo old >a");
  const run = await host.begin();
  await shell("echo theirs >/mnt/etc/a");
  await expect(changeHost(run, "w1", { writes: [write("a", "ours\n")], restart: [] })).rejects.toThrow("someone else");
  expect(await read("a")).toBe("theirs\n");
});

test.each([
  ["255 characters", "n".repeat(255)],
  ["GBK", "$(printf '\\326\\320\\316\\304').conf"],
  ["UTF-8", "中文 😀.conf"],
  ["a carriage return", "a\rb.conf\r"],
  ["line breaks", "a\nfile 1 600 0:0 1:1 b\n"],
])("a file with a name of %s is read, written and kept", async (_, name) => {
  await host.reset(`echo old >"${name}"; ln "${name}" /mnt/twin; echo other >z`);
  const [path, ...others] = Object.keys((await pool.read()).files).filter((one) => !one.endsWith("/z"));
  expect(others).toEqual([]);
  const run = await host.begin();
  await changeHost(run, "w1", { writes: [{ path, content: "new\n" }], restart: [] });
  expect(await shell(`cat "/mnt/etc/${name}" "${run.folder}/files/mnt/etc/${name}"`)).toBe("new\nold\n");
  expect(pool.host().progress.files[path].after.hash).toBe(pool.host().files[path].hash);
});

test("a service that rejects its settings gets back what it had before this step, links and all", async () => {
  await host.reset("echo first >a; echo 1 >hard; ln hard twin; echo 2 >gone; ln -s a link");
  const run = await host.begin();
  await changeHost(run, "w1", { writes: [write("a", "second\n")], restart: [] });
  const before = await host.state();
  const writes = [write("a", "bad\n"), write("hard", "bad\n"), write("new", "bad\n"), write("gone"), write("link")];
  await expect(changeHost(run, "w1", { writes, restart: checkedBy("! grep bad /mnt/etc/a") })).rejects.toThrow(
    "haproxy rejects its new settings, so the old files were put back",
  );
  expect(await host.state()).toBe(before);
});

describe("on a full disk", () => {
  const fill = (folder, spare) =>
    `head -c ${spare} /dev/zero >${folder}/spare; cat /dev/zero >${folder}/filler || rm ${folder}/spare`;
  const [OLD, NEW] = ["o".repeat(10_000), "n".repeat(20_000)];
  const cases = ["/mnt", "/var/lib"].flatMap((folder) => ["true", "ln a b"].map((link) => [folder, link]));

  test.each(cases)(
    "at %s, after `%s`, the file and its copy are whole however little room is left",
    async (folder, link) => {
      const outcomes = new Set();
      for (let pages = 0; !outcomes.has("written"); pages++) {
        await host.reset(`printf ${OLD} >a; ${link}; ${fill(folder, pages * 4096)}`);
        const outcome = await change([write("a", NEW)]).then(
          () => "written",
          () => "failed",
        );
        outcomes.add(outcome);
        expect(outcome === "written" ? [NEW] : [OLD, NEW]).toContain(await read("a"));
        expect(["", OLD]).toContain(
          await shell(
            "find /var/lib -path '*/files/*' -type f -empty -print -o -path '*/files/*' -type f -exec cat {} +",
          ),
        );
      }
      expect(outcomes).toContain("failed");
    },
  );

  test("rejected settings still go back", async () => {
    await host.reset(`printf ${NEW} >a`);
    await expect(change([write("a", "bad")], checkedBy("cat /dev/zero >/mnt/filler"))).rejects.toThrow("were put back");
    expect(await read("a")).toBe(NEW);
  });
});

const COMMANDS = "base64 cat chmod chown cp find flock head ln mkdir mv readlink rm sha256sum stat sync truncate";

/** The `nth` call of a command fails, and with `lasting` all later ones. One that writes gets part of the way. */
function failing(command, nth, lasting) {
  const partly = {
    cat: '/bin/cat "$@" | /usr/bin/head -c 3',
    base64: '/usr/bin/base64 "$@" | /usr/bin/head -c 3',
    cp: 'for last; do :; done; printf o >"$last"',
  };
  return sh`printf %s ${`#!/bin/sh
    echo >>/mnt/calls; calls=0; while read -r _; do calls=$((calls + 1)); done </mnt/calls
    [ $calls ${lasting ? "-ge" : "="} ${nth} ] || PATH=/usr/bin:/bin exec ${command} "$@"
    : >/mnt/failed; ${partly[command] ?? ""}
    exit 1`} >/mnt/.bin/${command}; chmod +x /mnt/.bin/${command}`.source;
}

/** Acts again and again, with each call of each command failing in turn. Returns how often one did. */
async function withEachFailure(setUp, lasting, act, check) {
  let failures = 0;
  for (const command of COMMANDS.split(" ")) {
    for (let nth = 1; ; nth++, failures++) {
      await host.reset(`${setUp}; ${failing(command, nth, lasting)}`);
      const succeeded = await act().then(
        () => true,
        () => false,
      );
      if (!(await shell("rm /mnt/.bin/*; find /mnt -name failed"))) break;
      await check(succeeded, `call ${nth} of ${command}`);
    }
  }
  return failures;
}

describe("whichever command fails", { timeout: 300_000 }, () => {
  const [OLD, NEW] = ["old content\n", "the new content\n"];
  const contents = (...names) =>
    shell(`cd /mnt/etc; for name in ${names.join(" ")}; do cat $name 2>/dev/null || echo none; done`).then((all) =>
      all.split(/(?<=\n)/),
    );
  const expectWhole = (all, allowed, when) => all.forEach((content) => expect(allowed, when).toContain(content));
  const expectCopiesWhole = async (when) =>
    expect(
      await shell(`find /var/lib -path '*/files/*' -type f ! -exec grep -qx 'old content' {} \\; -print`),
      when,
    ).toBe("");

  test("every file and every copy is whole, and success means that all is written", async () => {
    const setUp =
      "for name in plain hard gone ../source; do echo old content >$name; done; ln -s plain link; ln hard twin; touch mounted; mount --bind ../source mounted";
    const writes = [
      ...["plain", "link", "hard", "mounted", "x-current.pem"].map((name) => write(name, NEW)),
      write("gone"),
    ];
    const act = () => change(writes);
    const failures = await withEachFailure(setUp, false, act, async (succeeded, when) => {
      const [gone, created, ...edited] = await contents(
        "gone",
        "x-current.pem",
        "plain",
        "link",
        "hard",
        "twin",
        "mounted",
      );
      expectWhole(edited, succeeded ? [NEW] : [OLD, NEW], when);
      expectWhole([created], succeeded ? [NEW] : ["none\n", NEW], when);
      expectWhole([gone], succeeded ? ["none\n"] : ["none\n", OLD], when);
      await expectCopiesWhole(when);
    });
    expect(failures).toBeGreaterThan(60);
  });

  test("and goes on failing, a file that is written in place reads as whole, and the next run makes it so", async () => {
    const act = () => change([write("a", NEW)]);
    await withEachFailure("echo old content >a; ln a b", true, act, async (_, when) => {
      const { files } = await pool.read();
      await unpark();
      const all = await contents("a", "b");
      expectWhole(all, [OLD, NEW], when);
      expect([files["/mnt/etc/a"].content, files["/mnt/etc/b"].content], when).toEqual(all);
    });
  });

  test("rejected settings are whole, and are said to be put back only if they are", async () => {
    let said = "";
    const act = () => change([write("a", NEW)], checkedBy("false")).catch((error) => (said = error.message));
    await withEachFailure("echo old content >a", false, act, async (_, when) => {
      expectWhole(await contents("a"), said.includes("were put back") ? [OLD] : [OLD, NEW], when);
    });
  });

  test("a parked file comes back", async () => {
    const act = () => pool.connection().run(sh`${[parkFile("/mnt/etc/b", NEW), UNPARK_FILES]}`);
    await withEachFailure("echo old content >a; ln -s a b", false, act, async (_, when) => {
      expectWhole(await contents("a"), [OLD, NEW], when);
      await unpark();
      expect(await contents("a", "b"), when).toEqual([OLD, OLD]);
    });
  });
});

test.each([
  ["whole", "real\\n", "stand-in\\n"],
  ["empty", "", "real\\n"],
  ["partial", "re", "real\\n"],
])("a parked copy without a hash that is %s leaves the real content", async (_, parked, inPlace) => {
  await host.reset(
    `mkdir -p ${PARKED_FOLDER}/mnt/etc; printf '${parked}' >${PARKED_FOLDER}/mnt/etc/a; printf '${inPlace}' >a`,
  );
  expect(await pool.read()).toMatchObject({ hasInterruptedRun: true, files: { "/mnt/etc/a": { content: "real\n" } } });
  await unpark();
  expect(await read("a")).toBe("real\n");
});

test("a parked copy that was damaged later is not put back", async () => {
  await host.reset("echo real >a");
  await pool.connection().run(parkFile("/mnt/etc/a", "stand-in\n"));
  await shell(`: >${PARKED_FOLDER}/mnt/etc/a`);
  await expect(unpark()).rejects.toThrow("is damaged");
  expect(await read("a")).toBe("stand-in\n");
});
