import { joinHostPort, parseAddress, splitHostPort } from "../address.ts";
import type { Move } from "../ledger.ts";
import { type Covers, editFields, mapValues } from "./fields.ts";
import type { ApiObject } from "./kinds.ts";

type Change = NonNullable<Move["endpoint"]>;
type Settings = Record<string, string | undefined>;

const PAIRS = [
  ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"],
  ["k8s-service-host", "k8s-service-port"],
] as const;

function followPairs(settings: Settings, { from, to }: Change): Settings {
  const { host, port } = splitHostPort(to) ?? {};
  const followed = PAIRS.flatMap(([hostKey, portKey]) => {
    const [oldHost = "", oldPort] = [settings[hostKey], settings[portKey]];
    if (joinHostPort(parseAddress(oldHost) ?? oldHost, Number(oldPort)) !== from) return [];
    return [[hostKey, host] as const, [portKey, String(port)] as const];
  });
  return { ...settings, ...Object.fromEntries(followed) };
}

/** Makes a client that dials the old endpoint, by a URL or by a host and a port, dial the new one. */
export function followApiEndpoint(object: ApiObject, covers: Covers, change: Change): ApiObject {
  const byUrl = editFields(object, covers, (text) =>
    text.replace(/(?<=https:\/\/)[\w.:[\]-]+:\d+/g, (dialled) => (dialled === change.from ? change.to : dialled)),
  );
  return mapValues(byUrl, (value, field) => {
    if (field.join() === "data" && value) return followPairs(value as Settings, change);
    if (field.at(-1) !== "env" || !Array.isArray(value)) return value;
    const variables = value as { name: string; value?: string }[];
    const settings = followPairs(Object.fromEntries(variables.map((one) => [one.name, one.value])), change);
    const isPaired = (name: string): boolean => PAIRS.flat().some((key) => key === name);
    return variables.map((one) => (one.value && isPaired(one.name) ? { ...one, value: settings[one.name] } : one));
  }) as ApiObject;
}
