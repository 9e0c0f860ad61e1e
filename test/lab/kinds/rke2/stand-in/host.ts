// The stand-in's paths, and its plumbing.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { request, type RequestOptions } from "node:https";
import { basename, dirname } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const PROGRAMS = `${import.meta.dirname}/bin`;
export const SERVER = "/var/lib/rancher/rke2/server";
export const AGENT = "/var/lib/rancher/rke2/agent";
export const TLS = `${SERVER}/tls`;
export const ETCD = `${SERVER}/db/etcd`;
export const RESET_FLAG = `${SERVER}/db/reset-flag`;
export const MANIFESTS = `${AGENT}/pod-manifests`;

export const read = (path: string) => (existsSync(path) ? readFileSync(path, "utf8") : undefined);

/** The kubelet must never see half a manifest, and passes over names that start with a dot. */
export function write(path: string, content: string) {
  if (read(path) === content) return;
  const temporary = `${dirname(path)}/.${basename(path)}`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(temporary, content, { mode: 0o600 });
  renameSync(temporary, path);
}

export const unixTime = () => Math.floor(Date.now() / 1000);

export function fatal(message: string): never {
  console.error(`level=fatal msg="${message}"`);
  process.exit(1);
}

/** Sends and returns JSON. Rejects with the server's own words. */
export function call(url: string, options: RequestOptions, body?: unknown) {
  const settings = { method: body ? "POST" : "GET", signal: AbortSignal.timeout(3000), ...options };
  return new Promise<string>((resolve, reject) => {
    request(url, settings, (response) => {
      text(response).then((reply) => (response.statusCode! < 300 ? resolve(reply) : reject(new Error(reply))), reject);
    })
      .on("error", reject)
      .end(body && JSON.stringify(body));
  }).then(JSON.parse);
}

/** Tries until it works, and complains every five seconds meanwhile. */
export async function persist<T>(complaint: string, attempt: () => Promise<T>) {
  for (let complainedAt = 0; ; await sleep(400)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() - complainedAt < 5000) continue;
      complainedAt = Date.now();
      console.log(`${complaint}: ${(error as Error).message}`);
    }
  }
}

export async function everySecond(complaint: string, work: () => Promise<unknown>) {
  for (; ; await sleep(1000)) await persist(complaint, work);
}
