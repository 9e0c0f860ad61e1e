import { expect, test } from "vitest";
import { sh } from "../../../provider/formats/shell.ts";
import { sandboxHost } from "../support/sandbox-host.ts";

const host = await sandboxHost();
const MODULE = new URL("../../../provider/clients/local-file.ts", import.meta.url).href;
const save = (path, bytes) => {
  const program = `(await import("${MODULE}")).saveFile("${path}", "n".repeat(${bytes}))`;
  return host.shell(sh`${process.execPath} --input-type=module -e ${program}`.source);
};

const KINDS = ["cp -p a b", "ln -s a b", "ln a b", "touch b; mount --bind a b"];

test.each(KINDS)("after `%s`, saving b keeps its links and its mode", async (link) => {
  await host.reset(`echo old content >a; chmod 640 a; ${link}`);
  const shape = () => host.shell("cd /mnt/etc; ls -A; stat -c '%F %a %h' a b; [ ! a -ef b ] || echo one");
  const before = await shape();
  await save("/mnt/etc/b", 3);
  expect(await host.shell("cat /mnt/etc/b")).toBe("nnn");
  expect(await shape()).toBe(before);
});

test.each(KINDS)("after `%s`, a full disk leaves b as it was", async (link) => {
  await host.reset(`echo old content >a; ${link}`);
  const before = await host.state();
  await expect(save("/mnt/etc/b", 2_000_000)).rejects.toThrow(/b cannot be written: ENOSPC.* It is as it was/);
  expect(await host.state()).toBe(before);
});
