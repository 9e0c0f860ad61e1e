import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join, resolve } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Connection } from "../../../provider/clients/ssh.ts";
import { sh } from "../../../provider/formats/shell.ts";
import { explainLogin } from "../../../provider/observe/login-problem.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { closedPort, makeKey, serve, slowLink, startSshd, useSshConfig } from "../support/real-sshd.ts";

vi.setConfig({ testTimeout: 120_000 });
const scratch = scratchFolder();

async function host({ config = "", ...server } = {}) {
  useSshConfig(scratch, config);
  return startSshd(scratch, server);
}

const changed = (target, login) => ({ ...target, login: { ...target.login, ...login } });

async function open(target) {
  const connection = await Connection.open("m1", target);
  onTestFinished(() => connection.close());
  return connection;
}

async function failureOf(target) {
  const error = await open(target).then(
    () => expect.unreachable("the login worked"),
    (error) => error,
  );
  const { silent, problem } = await explainLogin("m1", error.message, target, []);
  return { silent, text: `${problem.found} ${problem.remedy}` };
}

/** Sends bytes of every value through a tunnel to an echo server, and sees the close arrive there. */
async function expectTunnel(connection) {
  let closed;
  const port = await serve((socket) => (closed = once(socket.pipe(socket), "close")));
  const socket = connect((await connection.forward("127.0.0.1", port)).socketPath);
  const sent = Buffer.from(Array.from({ length: 100_000 }, (_, at) => at % 251));
  socket.write(sent);
  let received = Buffer.alloc(0);
  for await (const chunk of socket) if ((received = Buffer.concat([received, chunk])).length >= sent.length) break;
  expect(received.equals(sent)).toBe(true);
  await closed;
}

async function expectUsable(target) {
  const connection = await open(target);
  expect(await connection.run(sh`cat`, { input: [Buffer.from("hello")] })).toBe("hello");
  await expectTunnel(connection);
  return connection;
}

describe("a user's ssh config", () => {
  test.each([
    "RemoteCommand tmux attach\nRequestTTY force",
    "SessionType none",
    "StdinNull yes",
    "ForkAfterAuthentication yes",
    "ControlMaster auto\nControlPath /nonexistent/%C\nControlPersist 1h",
    "PermitLocalCommand yes\nLocalCommand cat",
    "IgnoreUnknown UseKeychain\nUseKeychain yes",
    "LogLevel DEBUG3",
  ])("may say %j", async (config) => {
    const connection = await expectUsable((await host({ config })).target);
    await expect(connection.run(sh`echo no >&2; false`)).rejects.toThrow(/^m1: no$/);
  });

  test("may forward a port that is taken, and insist on it", async () => {
    const port = await serve(() => undefined);
    const config = `LocalForward 127.0.0.1:${port} 127.0.0.1:${port}\nExitOnForwardFailure yes`;
    await expectUsable((await host({ config })).target);
  });

  test.each(["LogLevel QUIET", "NoHostAuthenticationForLocalhost yes"])(
    "hides no changed key by %s",
    async (config) => {
      const { target, login, folder } = await host({ config });
      const failure = await failureOf(changed(target, { hostKey: makeKey(join(folder, "other")) }));
      expect(failure).toEqual({ silent: false, text: expect.stringContaining("has changed") });
      expect(failure.text).toContain(login.hostKey);
    },
  );
});

describe("this machine", () => {
  test.each(["100%d", "a:b c", "x".repeat(75)])("may have the temporary folder %s", async (name) => {
    const { target, folder } = await host();
    mkdirSync(join(folder, name));
    vi.stubEnv("TMPDIR", join(folder, name));
    await expectUsable(target);
  });

  test("may have a percent sign in the key's path", async () => {
    const { target, folder } = await host();
    copyFileSync(join(folder, "key"), join(folder, "100%s key"));
    await expectUsable(changed(target, { privateKeyPath: "100%s key" }));
  });

  test("may have a temporary folder that is mounted noexec", async () => {
    const { target, folder } = await host({ passphrase: "a passphrase" });
    const passwords = { privateKey: readFileSync(join(folder, "key"), "utf8"), privateKeyPassword: "a passphrase" };
    const program = `
      const { Connection } = await import(${JSON.stringify(resolve("provider/clients/ssh.ts"))});
      const connection = await Connection.open("m1", JSON.parse(process.argv[1]));
      process.stdout.write(await connection.run({ source: "echo in" }).finally(() => connection.close()));`;
    const isolate = 'mount -t tmpfs -o noexec none "$TMPDIR"; exec node --input-type=module -e "$0" "$1"';
    const order = JSON.stringify({ ...changed(target, { privateKeyPath: undefined }), passwords });
    const env = { ...process.env, TMPDIR: join(folder, "home") };
    expect(`${execFileSync("unshare", ["--mount", "sh", "-ec", isolate, program, order], { env })}`).toBe("in\n");
  });
});

describe("over a slow link", () => {
  async function openSlowly(passwords = {}) {
    const { target, port } = await host();
    const connection = await open({ ...changed(target, { port: await slowLink(port, 200) }), passwords });
    await connection.run(sh`true`);
    const sessions = () =>
      spawnSync("pgrep", ["-P", `${process.pid}`, "-f", "kubemend-ready"], { encoding: "utf8" }).stdout.match(/\d+/g) ??
      [];
    return { connection, sessions };
  }

  test("a command finds its session open, and keeps its own input, output and failure", async () => {
    const { connection, sessions } = await openSlowly();
    const spare = sessions();
    const child = connection.start(sh`cat`);
    expect([`${child.pid}`]).toEqual(spare);
    child.stdin.end();
    expect(await connection.run(sh`cat`, { input: [Buffer.from("hello")] })).toBe("hello");
    await expect(connection.run(sh`echo no >&2; false`)).rejects.toThrow(/^m1: no$/);
    connection.close();
    await vi.waitFor(() => expect(sessions()).toEqual([]), { timeout: 30_000 });
  });

  test("a session that has ended while it waited is not used", async () => {
    const { connection, sessions } = await openSlowly();
    const [spare] = sessions();
    process.kill(Number(spare));
    await vi.waitFor(() => expect(() => process.kill(Number(spare), 0)).toThrow(), { timeout: 30_000 });
    expect(await connection.run(sh`echo ok`)).toBe("ok\n");
  });

  test("no sudo is left waiting for its password", async () => {
    expect((await openSlowly({ sudoPassword: "secret" })).sessions()).toEqual([]);
  });
});

describe("an sshd", () => {
  test.each([1, 2, 4])("with MaxSessions %i runs commands together beside an open session", async (most) => {
    const { target, folder } = await host({ settings: `MaxSessions ${most}` });
    const passwords = { privateKey: readFileSync(join(folder, "key"), "utf8") };
    const connection = await open({ ...changed(target, { privateKeyPath: undefined }), passwords });
    const held = connection.start(sh`cat`);
    await once(held.stdout, "data");
    const meet = (own) =>
      sh`touch /run/here${own}; until [ $(ls /run | grep -c here) = 4 ]; do sleep 0.1; done; echo ok`;
    expect(await Promise.all([1, 2, 3, 4].map((own) => connection.run(meet(own))))).toEqual(Array(4).fill("ok\n"));
    await expect(connection.run(sh`echo no >&2; false`)).rejects.toThrow(/^m1: no$/);
    connection.close();
    await once(held, "close");
  });

  test("that has no session left and refuses a further login is named as that", async () => {
    const { target, folder } = await host({ settings: "MaxSessions 1" });
    const connection = await open(target);
    writeFileSync(join(folder, "authorized_keys"), "");
    await expect(connection.run(sh`true`)).rejects.toThrow(/MaxSessions.*Permission denied/);
  });

  test("whose root has a .bashrc that talks has it in no command's output and in no tunnel", async () => {
    const { target, folder } = await host({ settings: "AllowTcpForwarding no\nSetEnv BASH_ENV=~/.bashrc" });
    writeFileSync(join(folder, "home/.bashrc"), "echo Authorised use only\n");
    const connection = await expectUsable(target);
    expect(await connection.run(sh`bash -c 'echo ok'`)).toBe("ok\n");
  });

  test("is not logged in to again once the connection is lost", async () => {
    const { target, logins } = await host();
    let cut;
    const link = await serve((near) => {
      near.pipe(connect(target.login.port, "127.0.0.1").on("error", () => undefined)).pipe(near);
      cut = () => near.destroy();
    });
    const connection = await open(changed(target, { port: link }));
    const output = connection.read(sh`echo started; sleep 3`);
    await output.next();
    cut();
    await expect(Array.fromAsync(output)).rejects.toThrow("the SSH connection was lost");
    await expect.poll(() => connection.isLost, { timeout: 30_000 }).toBe(true);
    const port = await closedPort();
    await expect(connection.run(sh`true`)).rejects.toThrow("the SSH connection was lost");
    await expect(connection.canReach("127.0.0.1", port)).rejects.toThrow("the SSH connection was lost");
    await expect(connection.forward("127.0.0.1", port)).rejects.toThrow("the SSH connection was lost");
    expect(logins()).toBe(1);
  });

  test.each([
    { settings: "AllowTcpForwarding no", config: "LogLevel ERROR" },
    { settings: "DisableForwarding yes\nMaxSessions 2", config: "LogLevel QUIET" },
    { settings: "PermitOpen none" },
    { keyOptions: "restrict" },
  ])("that forbids forwarding by %j still leads to the host's ports", async (options) => {
    const { target } = await host(options);
    const connection = await open(target);
    const closed = await closedPort();
    await once(connect((await connection.forward("127.0.0.1", closed)).socketPath).resume(), "close");
    await expectTunnel(connection);
    expect(await connection.canReach("127.0.0.1", closed)).toBe(false);
    expect(await connection.canReach("127.0.0.1", await serve(() => undefined))).toBe(true);
  });

  test("is asked again for a tunnel that ssh failed to make", async () => {
    const { target, folder } = await host();
    const connection = await open(target);
    const port = await serve((socket) => socket.end("there"));
    const { PATH } = process.env;
    writeFileSync(join(folder, "ssh"), "#!/bin/sh\necho out of descriptors >&2; exit 255\n", { mode: 0o700 });
    vi.stubEnv("PATH", `${folder}:${PATH}`);
    await expect(connection.forward("127.0.0.1", port)).rejects.toThrow("out of descriptors");
    vi.stubEnv("PATH", PATH);
    const [greeting] = await once(connect((await connection.forward("127.0.0.1", port)).socketPath), "data");
    expect(`${greeting}`).toBe("there");
  });

  test("whose host cannot try a port gives the cause, and not a no", async () => {
    const connection = await open((await host()).target);
    await expect(connection.canReach("127.0.0.1", "no-such-service")).rejects.toThrow(/Servname not supported/);
  });
});

describe("a host is not taken to be off", () => {
  test("when a cloud image wants another user", async () => {
    const keyOptions = String.raw`command="echo 'Please login as the user \"ubuntu\" rather than the user \"root\".';echo;exit 142"`;
    expect(await failureOf((await host({ keyOptions })).target)).toEqual({
      silent: false,
      text: expect.stringMatching(/Please login as the user "ubuntu".*Set ssh.user/),
    });
  });

  test("when it refuses the key, whatever its banner and the log level are", async () => {
    writeFileSync(join(scratch, "banner"), "Idle sessions are timed out. Use sudo.\n");
    const { target, folder } = await host({ config: "LogLevel QUIET", settings: `Banner ${scratch}/banner` });
    const missing = await failureOf(changed(target, { privateKeyPath: "gone" }));
    expect(missing).toEqual({ silent: false, text: expect.stringContaining("gone: No such file") });
    writeFileSync(join(folder, "authorized_keys"), "");
    expect(await failureOf(target)).toEqual({ silent: false, text: expect.stringContaining("Permission denied") });
  });

  test.each([
    ["hangs up", (socket) => socket.end(), /Connection (closed|reset)/],
    ["accepts and never greets", () => undefined, /no sshd greets/],
  ])("when it %s", async (_, behave, cause) => {
    const target = changed((await host()).target, { port: await serve(behave), perDialTimeout: 1 });
    expect(await failureOf(target)).toEqual({ silent: false, text: expect.stringMatching(cause) });
  });

  test("when its jump host is", async () => {
    const { target, login } = await host();
    const port = await closedPort();
    expect(await failureOf(changed(target, { jump: { ...login, port } }))).toEqual({
      silent: false,
      text: expect.stringContaining(`port ${port}: Connection refused`),
    });
  });

  test("when sshd drops a login because too many are under way", async () => {
    const { target, port } = await host();
    let dropped = false;
    const crowded = await serve((socket) => {
      if (dropped) socket.pipe(connect(port, "127.0.0.1").on("error", () => undefined)).pipe(socket);
      else socket.end();
      dropped = true;
    });
    await expectUsable(changed(target, { port: crowded }));
  });

  test("when it lies behind a jump host, 700 ms away", async () => {
    const { target, login, port } = await host();
    const jump = { ...login, port: await slowLink(port, 700) };
    const connection = await expectUsable(changed(target, { jump, perDialTimeout: 5 }));
    expect(connection.roundTrip).toBeGreaterThan(690);
    expect(connection.roundTrip).toBeLessThan(2100);
    expect(await connection.canReach("127.0.0.1", port)).toBe(true);
  });
});

test.each([false, true])("a port where no sshd listens is silence (through a jump host: %s)", async (jumps) => {
  const { target, login } = await host();
  const failure = await failureOf(changed(target, { port: await closedPort(), jump: jumps ? login : undefined }));
  expect(failure).toEqual({ silent: true, text: expect.stringMatching(/does not answer.*refused.*Start its sshd/) });
});

test("nothing coming back from beyond a jump host is silence, but a jump host that hangs is not", async () => {
  const { target, login } = await host();
  const port = await serve(() => undefined);
  const beyond = await failureOf(changed(target, { port, perDialTimeout: 2, jump: login }));
  expect(beyond).toEqual({ silent: true, text: expect.stringContaining("timed out beyond the jump host") });
  const jump = await failureOf(changed(target, { perDialTimeout: 2, jump: { ...login, port, perDialTimeout: 1 } }));
  expect(jump.silent).toBe(false);
});

describe("connections that may hang up", () => {
  const SLOTS = 32;
  /** The client's port tells one login from another. */
  const loginOf = (connection) => connection.run(sh`echo $SSH_CLIENT`);

  async function openMany(target, count) {
    const opening = Array.from({ length: count }, (_, at) => Connection.open(`w${at}`, target, { mayHangUp: true }));
    const connections = await Promise.all(opening);
    onTestFinished(() => connections.forEach((connection) => connection.close()));
    return connections;
  }

  const mastersAt = ({ login }) =>
    spawnSync("pgrep", ["-f", `Port=${login.port} .* -M -S`], { encoding: "utf8" }).stdout.match(/\d+/g) ?? [];

  test("stay open while there is room, and then take turns; a tunnel keeps its own", async () => {
    const { target } = await host();
    const first = await openMany(target, SLOTS);
    const logins = await Promise.all(first.map(loginOf));
    expect(await Promise.all(first.map(loginOf))).toEqual(logins);

    await expectTunnel(first[0]);
    const all = [...first, ...(await openMany(target, 6))];
    await vi.waitFor(() => expect(mastersAt(target)).toHaveLength(SLOTS + 1), 10_000);
    expect(all.filter(({ isLost }) => isLost)).toEqual([]);
    const later = await Promise.all(all.map(loginOf));
    expect(new Set(later).size).toBe(all.length);
    expect(later[0]).toBe(logins[0]);
    expect(later.slice(0, SLOTS)).not.toEqual(logins);
    await vi.waitFor(() => expect(mastersAt(target)).toHaveLength(SLOTS + 1), 10_000);
  });

  test("one that was lost stays lost, and one whose further login fails says so", async () => {
    const [{ target }, { target: other }] = [await host(), await host()];
    const [lost] = await openMany(target, 1);
    process.kill(Number(mastersAt(target)[0]));
    await vi.waitFor(() => expect(lost.isLost).toBe(true), 10_000);
    const [lockedOut] = await openMany(target, 1);
    makeKey(`${target.login.privateKeyPath}.new`);
    for (const end of ["", ".pub"])
      copyFileSync(`${target.login.privateKeyPath}.new${end}`, `${target.login.privateKeyPath}${end}`);
    await openMany(other, SLOTS);

    await expect(loginOf(lost)).rejects.toThrow("w0: the SSH connection was lost.");
    await expect(loginOf(lockedOut)).rejects.toThrow(/w0: a further login failed: .*Permission denied/);
    expect(lockedOut.isLost).toBe(true);
  });
});
