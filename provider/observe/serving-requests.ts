import { ApiError, type KubeClient, nodePath } from "../clients/kubernetes.ts";
import { forAll, uniqueBy } from "../collections.ts";
import type { KubeObject } from "../formats/objects/kinds.ts";
import { atLeast } from "../formats/version.ts";
import type { ServingRequest, ServingRequests } from "../model/api.ts";
import { messageOf } from "../problem.ts";

interface SigningRequest extends KubeObject {
  spec?: { username?: string; usages?: string[] };
  status?: { conditions?: unknown[] };
}

/** Whether the API server reached a kubelet, and found no certificate or a wrong one. */
export function isTlsFailure(error: unknown): boolean {
  return error instanceof ApiError && /\b(tls|x509):/.test(error.message);
}

/** Each kubelet's newest pending request. It no longer waits for an older one. */
export async function pendingRequests(api: KubeClient, version: string): Promise<ServingRequest[]> {
  const group = `certificates.k8s.io/${atLeast(version, 1, 19) ? "v1" : "v1beta1"}`;
  const all = await api.list<SigningRequest>(`/apis/${group}/certificatesigningrequests`);
  const requests = all
    .toSorted((a, b) => (b.metadata.creationTimestamp ?? "").localeCompare(a.metadata.creationTimestamp ?? ""))
    .flatMap(({ metadata: { name }, spec, status }) => {
      const node = /^system:node:(.+)/.exec(spec?.username ?? "")?.[1];
      return node && spec?.usages?.includes("server auth")
        ? [{ node, name, pending: !status?.conditions?.length }]
        : [];
    });
  return uniqueBy(requests, ({ node }) => node).flatMap(({ pending, ...request }) => (pending ? request : []));
}

/** A kubelet that only renews its certificate still serves with the old one. */
export async function observeServingRequests(api: KubeClient, version: string): Promise<ServingRequests> {
  try {
    const requests = await pendingRequests(api, version);
    const failing = new Set<ServingRequest>();
    await forAll(requests, (request) =>
      api.call("GET", `${nodePath(request.node)}/proxy/healthz`).catch((error: unknown) => {
        if (!(error instanceof ApiError)) throw error;
        if (isTlsFailure(error)) failing.add(request);
      }),
    );
    return { blocking: requests.filter((request) => failing.has(request)) };
  } catch (error) {
    return { blocking: [], fault: messageOf(error) };
  }
}
