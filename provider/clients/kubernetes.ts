import { Agent } from "node:https";
import { createSecureContext } from "node:tls";
import type { KubeObject } from "../formats/objects/kinds.ts";
import type { TlsClient } from "../model/connection.ts";
import { RepairError } from "../problem.ts";
import { httpsCall } from "./https.ts";
import type { Route } from "./ssh.ts";

export class ApiError extends RepairError {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function configMapPath({ namespace, name }: { namespace: string; name: string }): string {
  return `/api/v1/namespaces/${namespace}/configmaps/${name}`;
}

export function nodePath(name: string): string {
  return `/api/v1/nodes/${encodeURIComponent(name)}`;
}

interface CallOptions {
  readonly body?: unknown;
  readonly seconds?: number;
}

const QUICK_TRIES = 4;

/** Plain REST calls to one API server, which work alike from Kubernetes 1.12 on. */
export class KubeClient {
  readonly #route: Route;
  readonly #tls: TlsClient;
  readonly #agent: Agent;
  /** Added to every deadline, in seconds. */
  slack: number;
  /** Set while the server's own calls to etcd hang by turns: the seconds after which a read is made anew. */
  repeatAfter?: number;

  constructor(route: Route, tls: TlsClient, slack = 0) {
    this.slack = slack;
    this.#route = route;
    this.#tls = tls;
    // Otherwise each socket would decode the key again.
    this.#agent = new Agent({ keepAlive: true, maxSockets: 8, secureContext: createSecureContext(tls) });
  }

  async call(method: string, path: string, { body, seconds = 10 }: CallOptions = {}): Promise<string> {
    for (let left = QUICK_TRIES; left > 0 && this.repeatAfter && method === "GET"; left--) {
      try {
        return await this.#send(method, path, body, this.repeatAfter);
      } catch (error) {
        if (error instanceof ApiError && error.status < 500) throw error;
      }
    }
    return this.#send(method, path, body, seconds + this.slack);
  }

  async #send(method: string, path: string, body: unknown, seconds: number): Promise<string> {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const payload = body === undefined ? {} : { type, body: JSON.stringify(body) };
    const reply = await httpsCall(this.#route, this.#tls, { method, path, seconds, agent: this.#agent, ...payload });
    if (reply.status < 300) return reply.body;
    const reason = reply.body.startsWith("{")
      ? (JSON.parse(reply.body) as { message?: string }).message
      : (reply.body.match(/^\[-\].*/gm)?.join(", ") ?? reply.body.trim());
    throw new ApiError(reply.status, `${method} ${path.split("?")[0]} answered ${reply.status}: ${reason}`);
  }

  async #unlessMissing(method: string, path: string, options?: CallOptions): Promise<string | undefined> {
    try {
      return await this.call(method, path, options);
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) return undefined;
      throw error;
    }
  }

  async get<T>(path: string, seconds?: number): Promise<T | undefined> {
    const body = await this.#unlessMissing("GET", path, { seconds });
    return body === undefined ? undefined : (JSON.parse(body) as T);
  }

  /** All pages of a list; empty where this version does not have the kind. */
  async list<T>(path: string, query: Record<string, string> = {}, seconds?: number): Promise<T[]> {
    const items: T[] = [];
    let next = "";
    do {
      const search = new URLSearchParams({ ...query, limit: "250", continue: next }).toString();
      const page = await this.get<{ items: T[] | null; metadata: { continue?: string } }>(`${path}?${search}`, seconds);
      items.push(...(page?.items ?? []));
      next = page?.metadata.continue ?? "";
    } while (next);
    return items;
  }

  /** With `seen`, only that very object is deleted, and only if it has not changed since. */
  async delete(path: string, seen?: Pick<KubeObject["metadata"], "uid" | "resourceVersion">): Promise<void> {
    const body = seen && { preconditions: { uid: seen.uid, resourceVersion: seen.resourceVersion } };
    await this.#unlessMissing("DELETE", path, { body });
  }

  /** Does nothing if the object is gone. */
  async patch(path: string, body: object): Promise<void> {
    await this.#unlessMissing("PATCH", path, { body });
  }

  /** Rejects with the reason unless the server is ready. `/readyz` came with 1.16. */
  async assertReady(): Promise<void> {
    if ((await this.#unlessMissing("GET", "/readyz", { seconds: 3 })) === undefined)
      await this.call("GET", "/healthz", { seconds: 3 });
  }

  async version(): Promise<string> {
    return (await this.get<{ gitVersion: string }>("/version"))?.gitVersion ?? "";
  }

  close(): void {
    this.#agent.destroy();
  }
}
