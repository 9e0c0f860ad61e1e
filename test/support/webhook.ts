import type { Lab } from "../lab/lab.ts";
import { GATEWAY } from "../lab/network.ts";
import { authority, leaf } from "../unit/support/pki.ts";

const PORT = 8443;

// Admits everything. The lab's hosts reach it at the switch.
const SERVER = `
  const [cert, key] = JSON.parse(fs.readFileSync(0, "utf8"));
  https.createServer({ cert, key }, async (request, response) => {
    const { request: { uid }, ...review } = await require("node:stream/consumers").json(request);
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ ...review, response: { uid, allowed: true } }));
  }).listen(${PORT}, "${GATEWAY}");`;

export function apply(lab: Lab, ...items: object[]) {
  const input = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  return lab.kubectl(["apply", "--validate=false", "-f", "-"], { input });
}

/** A webhook that fails closed, for the Service `default/NAME`, which does not exist yet. */
export function webhookFor(name: string, kind: "Mutating" | "Validating", resources: string[]) {
  const webhook = {
    name: `${name}.example.test`,
    failurePolicy: "Fail",
    sideEffects: "None",
    timeoutSeconds: 7,
    admissionReviewVersions: ["v1"],
    clientConfig: { service: { namespace: "default", name }, caBundle: btoa(authority("webhooks").certificate) },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE", "UPDATE"], resources }],
  };
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: `${kind}WebhookConfiguration`,
    metadata: { name },
    webhooks: [webhook],
  };
}

export const serviceFor = (name: string) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name },
  spec: { ports: [{ port: 443 }] },
});

/** Runs until the lab stops. */
export async function startBackend(lab: Lab, name: string) {
  const { certificate, key } = leaf(authority("webhooks"), `/CN=${name}`, [`${name}.default.svc`]);
  void lab.inside([process.execPath, "-e", SERVER], { input: JSON.stringify([certificate, key]) });
  await apply(lab, {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { name, labels: { "kubernetes.io/service-name": name } },
    addressType: "IPv4",
    endpoints: [{ addresses: [GATEWAY] }],
    ports: [{ name: "", port: PORT }],
  });
}

export async function settingsOf(lab: Lab, { kind, metadata }: ReturnType<typeof webhookFor>) {
  const found = JSON.parse(await lab.kubectl(["get", kind, metadata.name, "-o=json"]));
  const [{ failurePolicy, timeoutSeconds }] = found.webhooks;
  return { failurePolicy, timeoutSeconds, isMarked: "kubemend.io/bypassed" in found.metadata.annotations };
}
