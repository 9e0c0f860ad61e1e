import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { sh } from "../../../provider/formats/shell.ts";
import { dialScript, readDials } from "../../../provider/observe/dials.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";

const scratch = scratchFolder();

test("a port is open or refused, and unknown where a run has redirected its address", async () => {
  const [open, closed] = [createServer((socket) => socket.end()), createServer()];
  await Promise.all([open, closed].map((server) => once(server.listen(0, "127.0.0.1"), "listening")));
  onTestFinished(() => void open.close());
  const dials = [
    { from: "m1", address: "127.0.0.1", port: open.address().port },
    { from: "m1", address: "127.0.0.1", port: closed.address().port },
    { from: "m1", address: "127.0.0.12", port: closed.address().port },
  ];
  await once(closed.close(), "close");
  const rule = "-A OUTPUT -d 127.0.0.12/32 -p tcp -m comment --comment kubemend-redirect-closed -j DNAT";
  // A stand-in, since the machine's own rules are not ours to change.
  writeFileSync(join(scratch, "iptables-save"), `#!/bin/sh\necho '${rule}'\n`, { mode: 0o755 });
  const output = await localShell.run(sh`PATH=${scratch}:$PATH; ${dialScript(dials)}`);
  expect(readDials(dials, output).map(({ outcome }) => outcome)).toEqual(["open", "refused", "unknown"]);
});
