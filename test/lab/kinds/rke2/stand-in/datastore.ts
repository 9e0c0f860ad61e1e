// The CAs are kept in etcd under the token, so that a snapshot and the token make a whole cluster.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { read, SERVER } from "./host.ts";
import { etcd } from "./etcd.ts";
import { bootstrapData, passwordOf, sha256 } from "./pki.ts";

const keyOf = (token?: string) => btoa(`/bootstrap/${sha256(passwordOf(token)).slice(0, 12)}`);
const secretOf = (token?: string) => Buffer.from(sha256(`secret ${passwordOf(token)}`), "hex");

export async function saveBootstrapData() {
  const [token, nonce] = [read(`${SERVER}/token`), randomBytes(16)];
  const sealed = createCipheriv("aes-256-ctr", secretOf(token), nonce).update(JSON.stringify(bootstrapData()));
  await etcd("kv/put", { key: keyOf(token), value: Buffer.concat([nonce, sealed]).toString("base64") });
}

export async function loadBootstrapData(token?: string): Promise<Record<string, string> | undefined> {
  const { kvs } = await etcd("kv/range", { key: keyOf(token) });
  if (!kvs) return undefined;
  const stored = Buffer.from(kvs[0].value, "base64");
  const decipher = createDecipheriv("aes-256-ctr", secretOf(token), stored.subarray(0, 16));
  return JSON.parse(decipher.update(stored.subarray(16)).toString());
}
