import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished, vi } from "vitest";
import { CACHE } from "../../lab/paths.ts";

const SSHD = join(CACHE, "openssh-10/bin/sshd");
const SSH = execFileSync("sh", ["-c", "command -v ssh"], { encoding: "utf8" }).trim();

// The server gets users, a /var and a /run of its own, so that nothing on this machine changes.
const ISOLATE = `mount --bind "$1/passwd" /etc/passwd; mount --bind "$1/var" /var; mount --bind "$1/run" /run
  exec "$2" -D -e -f "$1/sshd_config"`;

/** Listens on loopback until the test ends, and returns the port. */
export async function serve(onConnection, options = {}) {
  const sockets = new Set();
  const server = createServer(options, (socket) => {
    sockets.add(socket.on("error", () => undefined));
    onConnection(socket);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => (sockets.forEach((socket) => socket.destroy()), void server.close()));
  return server.address().port;
}

export async function closedPort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** A way to a port on which everything takes half of `roundTrip` in each direction. */
export function slowLink(port, roundTrip) {
  const delay = (from, to) =>
    from
      .on("data", (chunk) => setTimeout(() => to.write(chunk), roundTrip / 2))
      .on("close", () => setTimeout(() => to.destroy(), roundTrip / 2));
  return serve((near) => {
    const far = connect(port, "127.0.0.1").on("error", () => undefined);
    delay(near, far);
    delay(far, near);
  });
}

export function makeKey(path, passphrase = "") {
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-a", "1", "-C", "", "-N", passphrase, "-f", path]);
  return readFileSync(`${path}.pub`, "utf8").trim();
}

/** ssh finds a user's config by the password file and not by HOME, so a wrapper names this one. */
export function useSshConfig(scratch, config = "") {
  const folder = mkdtempSync(join(scratch, "client-"));
  writeFileSync(join(folder, "config"), `${config}\nHost *\nUserKnownHostsFile /dev/null\nIdentitiesOnly yes\n`);
  writeFileSync(join(folder, "ssh"), `#!/bin/sh\nexec ${SSH} -F ${folder}/config "$@"\n`, { mode: 0o700 });
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  vi.stubEnv("SSH_AUTH_SOCK", "");
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Runs a real sshd on loopback until the test ends. Its /var and /run are in `folder`. */
export async function startSshd(scratch, { settings = "", keyOptions = "", passphrase = "" } = {}) {
  const folder = mkdtempSync(join(scratch, "sshd-"));
  const at = (name) => join(folder, name);
  for (const name of ["var/empty", "var/lib", "run", "home"]) mkdirSync(at(name), { recursive: true });
  const [hostKey, port] = [makeKey(at("host_key")), await closedPort()];
  writeFileSync(at("authorized_keys"), `${keyOptions} ${makeKey(at("key"), passphrase)}\n`);
  writeFileSync(at("passwd"), `root:x:0:0::${at("home")}:/bin/sh\nsshd:x:65534:65534::/var/empty:/bin/false\n`);
  const config = [
    settings,
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${at("host_key")}`,
    `AuthorizedKeysFile ${at("authorized_keys")}`,
    "PidFile none\nStrictModes no\nPerSourcePenalties no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n",
  ];
  writeFileSync(at("sshd_config"), config.join("\n"));
  const sshd = spawn("unshare", ["--mount", "sh", "-ec", ISOLATE, "sh", folder, SSHD]);
  onTestFinished(() => void sshd.kill());
  const log = [];
  await new Promise((resolve, reject) => {
    createInterface(sshd.stderr).on("line", (line) => (log.push(line), /Server listening/.test(line) && resolve()));
    sshd.on("close", () => reject(new Error(`sshd did not start: ${log.join("\n")}`)));
  });
  const login = { host: "127.0.0.1", port, user: "root", privateKeyPath: at("key"), hostKey };
  const logins = () => log.filter((line) => line.startsWith("Accepted")).length;
  return { folder, port, login, logins, target: { login, passwords: {}, project: folder } };
}
