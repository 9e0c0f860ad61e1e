import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { EtcdClient } from "../../../provider/clients/etcd.ts";
import { authority, leaf } from "../../unit/support/pki.ts";
import { withEtcd } from "../support/real-etcd.ts";
import { serve } from "../support/real-sshd.ts";

test("a member whose certificate holds only addresses is verified by address", { timeout: 60_000 }, async () => {
  const folder = mkdtempSync(join(tmpdir(), "kubemend-etcd-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const ca = authority("etcd");
  const { certificate, key } = leaf(ca, "/CN=member", ["10.0.1.1"]);
  const files = { "cert-file": join(folder, "cert"), "key-file": join(folder, "key") };
  writeFileSync(files["cert-file"], certificate);
  writeFileSync(files["key-file"], key);
  const warn = vi.spyOn(process, "emitWarning");
  const ask = (url, name) => {
    const route = { host: "127.0.0.1", port: Number(new URL(url).port) };
    const client = new EtcdClient(route, { ca: ca.certificate, cert: certificate, key, name });
    return client.quorumRead().finally(() => client.close());
  };
  await withEtcd(
    join(folder, "data"),
    async ({ client }) => {
      await vi.waitFor(() => ask(client, "10.0.1.1"), { timeout: 40_000, interval: 300 });
      await expect(ask(client, "10.0.1.2")).rejects.toThrow("10.0.1.2");
    },
    files,
  );
  expect(warn).not.toHaveBeenCalled();
});

test("etcd's services share one connection, and get another once that is cut", { timeout: 60_000 }, async () => {
  const folder = mkdtempSync(join(tmpdir(), "kubemend-etcd-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  await withEtcd(join(folder, "data"), async ({ client: url, etcdctl }) => {
    await etcdctl("get", "health");
    const sockets = [];
    const port = await serve((near) => {
      const far = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => near.destroy());
      sockets.push(near.pipe(far).pipe(near));
    });
    const client = new EtcdClient({ host: "127.0.0.1", port }, undefined, 20);
    const askAll = () => Promise.all([client.status(), client.quorumRead(), client.members()]);
    await askAll();
    expect(sockets).toHaveLength(1);
    sockets[0].destroy();
    await vi.waitFor(askAll, { timeout: 40_000, interval: 300 });
    client.close();
  });
});
