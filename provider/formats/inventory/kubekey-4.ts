import { parseAllDocuments } from "yaml";
import { z } from "zod";
import { RepairError } from "../../problem.ts";
import { type Role, ROLES } from "../roles.ts";
import { fromUtf8, withoutMark } from "../text.ts";
import type { KubeKeyHost } from "./kubekey.ts";

const GROUPS: Record<Role, string> = { etcd: "etcd", "control-plane": "kube_control_plane", worker: "kube_worker" };

const orEmpty = <T extends z.ZodType>(type: T): z.ZodType<z.output<T> | undefined> =>
  z.preprocess((value) => value || undefined, type.optional());
const word = orEmpty(z.string());
const names = orEmpty(z.array(z.string()));

const CONNECTOR = z.object({
  host: word,
  port: orEmpty(z.coerce.number()),
  user: word,
  password: word,
  private_key: word,
  private_key_content: word,
});
const VARIABLES = orEmpty(z.object({ connector: orEmpty(CONNECTOR), internal_ipv4: word, internal_ipv6: word }));
const INVENTORY = z.object({
  spec: z.object({
    hosts: orEmpty(z.record(z.string(), VARIABLES)),
    vars: VARIABLES,
    groups: z.record(z.string(), orEmpty(z.object({ hosts: names, groups: names, vars: VARIABLES }))),
  }),
});

/** The hosts of KubeKey 4's document of kind Inventory that have a role. */
export function readKubeKey4Hosts(content: string): KubeKeyHost[] {
  const documents = parseAllDocuments(fromUtf8(withoutMark(content)), { schema: "failsafe", merge: true });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) throw new RepairError(`KubeKey's inventory is not valid YAML at line ${error.linePos?.[0].line}.`);
  const parsed = INVENTORY.safeParse(documents.find((one) => one.get("kind") === "Inventory")?.toJS());
  const [issue] = parsed.error?.issues ?? [];
  if (!parsed.data)
    throw new RepairError(`KubeKey's inventory cannot be read: ${issue?.path.join(".")}: ${issue?.message}.`);
  const { hosts = {}, vars, groups } = parsed.data.spec;
  const membersOf = (group: string): string[] => {
    const found = new Set([group]);
    for (const one of found) for (const child of groups[one]?.groups ?? []) found.add(child);
    return [...found].flatMap((one) => groups[one]?.hosts ?? []);
  };
  return [...new Set(Object.values(GROUPS).flatMap(membersOf))].map((name): KubeKeyHost => {
    const inherited = Object.keys(groups).flatMap((group) =>
      membersOf(group).includes(name) ? [groups[group]?.vars] : [],
    );
    const layers = [vars, ...inherited, hosts[name]];
    const connector = layers.reduce<z.output<typeof CONNECTOR> | undefined>(
      (all, one) => ({ ...all, ...one?.connector }) as typeof all,
      undefined,
    );
    const internal = hosts[name]?.internal_ipv4 ?? hosts[name]?.internal_ipv6;
    const address = connector?.host ?? internal ?? name;
    return {
      name,
      address,
      internalAddress: internal ?? address,
      port: connector?.port,
      user: connector?.user,
      password: connector?.password,
      privateKey: connector?.private_key_content,
      privateKeyPath: connector?.private_key,
      labels: {},
      roles: ROLES.filter((role) => membersOf(GROUPS[role]).includes(name)),
    };
  });
}
