// Turns a saved object into one that an API server takes, and that its controllers treat as new.
import { type AnyObject, builtInKind } from "../../model/saved-objects.ts";
import { listOf } from "../../problem.ts";

/** Holds an object's owners until they exist. With a reference to one that does not, it would be collected at once. */
export const OWNERS_ANNOTATION = "kubemend.io/owners";

/** What the cluster is like now. */
export interface Surroundings {
  readonly nodes: readonly string[];
  readonly services: readonly AnyObject[];
}

export interface Creation {
  readonly body: AnyObject;
  /** How it differs from what was saved, where its owner would notice. */
  readonly note?: string;
}

const BINDING = /^pv\.kubernetes\.io\/(bind-completed|bound-by-controller)$/;

function without<T>(fields: Readonly<Record<string, T>> | undefined, names: RegExp): Record<string, T> {
  return Object.fromEntries(Object.entries(fields ?? {}).filter(([name]) => !names.test(name)));
}

export function withoutAnnotations(object: AnyObject, names: RegExp): AnyObject {
  return { ...object, metadata: { ...object.metadata, annotations: without(object.metadata.annotations, names) } };
}

/** Before 1.24, the token controller made one of these for every ServiceAccount. */
export function isMadeToken(name: string, account = ""): boolean {
  return name.startsWith(`${account}-token-`) && name.length === `${account}-token-`.length + 5;
}

export const isToken = ({ type }: AnyObject): boolean => type === "kubernetes.io/service-account-token";

function service(body: AnyObject, { services }: Surroundings): Creation {
  const { spec = {} } = body;
  const addressesOf = (one: AnyObject["spec"]): unknown[] =>
    [one?.clusterIP, one?.clusterIPs].flat().filter((ip) => ip && ip !== "None");
  const addresses = new Set(services.flatMap((one) => addressesOf(one.spec)));
  const ports = new Set(
    services.flatMap((one) => [
      one.spec?.healthCheckNodePort,
      ...(one.spec?.ports ?? []).map(({ nodePort }) => nodePort),
    ]),
  );
  const isTaken = (port: unknown): boolean => Boolean(port) && ports.has(port);
  const losesAddress = addressesOf(spec).some((address) => addresses.has(address));
  const lost = [
    ...(losesAddress ? [`its address ${spec.clusterIP}`] : []),
    ...(spec.ports ?? []).flatMap(({ nodePort }) => (isTaken(nodePort) ? `its node port ${nodePort}` : [])),
  ];
  const free = {
    ...(losesAddress ? without(spec, /^clusterIPs?$/) : spec),
    ports: spec.ports?.map((port) => (isTaken(port.nodePort) ? { ...port, nodePort: undefined } : port)),
    ...(isTaken(spec.healthCheckNodePort) && { healthCheckNodePort: undefined }),
  };
  return {
    body: { ...body, spec: free },
    note: lost.length > 0 ? `without ${listOf(lost)}, which another Service has now` : undefined,
  };
}

/** Its selector names its old uid. */
function job(body: AnyObject): Creation {
  const { spec = {}, metadata } = body;
  const note = "it had not finished, and starts again";
  if (spec.manualSelector) return { body, note };
  const generated = /^(batch\.kubernetes\.io\/)?controller-uid$/;
  const template = {
    ...spec.template,
    metadata: { ...spec.template?.metadata, labels: without(spec.template?.metadata?.labels, generated) },
  };
  return {
    body: {
      ...body,
      metadata: { ...metadata, labels: without(metadata.labels, generated) },
      spec: { ...spec, selector: undefined, template },
    },
    note,
  };
}

const BY_KIND = new Map(
  Object.entries<(body: AnyObject, around: Surroundings) => Creation>({
    Service: service,
    Job: job,
    Pod(body, { nodes }) {
      const nodeName = nodes.find((name) => name === body.spec?.nodeName);
      return { body: { ...body, spec: { ...body.spec, nodeName, ephemeralContainers: undefined } } };
    },
    ServiceAccount: (body) => ({
      body: { ...body, secrets: body.secrets?.filter(({ name }) => !isMadeToken(name, body.metadata.name)) },
    }),
    Secret: (body) =>
      isToken(body)
        ? {
            body: { ...withoutAnnotations(body, /^kubernetes\.io\/service-account\.uid$/), data: undefined },
            note: "with a new token",
          }
        : { body },
    PersistentVolumeClaim: (body) => ({ body: withoutAnnotations(body, BINDING) }),
    PersistentVolume(body) {
      const { namespace, name } = body.spec?.claimRef ?? {};
      const claimRef = namespace && name ? { namespace, name } : undefined;
      return {
        body: { ...withoutAnnotations(body, BINDING), spec: { ...body.spec, claimRef } },
        note: "its storage was retained, unless somebody has removed it since",
      };
    },
  }),
);

export function bodyOf(saved: AnyObject, around: Surroundings): Creation {
  const { name, namespace, labels, annotations, finalizers, ownerReferences = [] } = saved.metadata;
  const owners = ownerReferences.map((owner) => ({ ...owner, uid: undefined }));
  const noted = owners.length > 0 ? { ...annotations, [OWNERS_ANNOTATION]: JSON.stringify(owners) } : annotations;
  const body = { ...saved, metadata: { name, namespace, labels, annotations: noted, finalizers } };
  return BY_KIND.get(builtInKind(saved))?.(body, around) ?? { body };
}
