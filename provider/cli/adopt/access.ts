import type { Declaration } from "../../spec/parse.ts";
import type { Login, Passwords } from "../../spec/spec.ts";

export const SECRET_FIELDS: readonly string[] = ["password", "sudoPassword"];
const FIELDS = ["user", "port", "privateKeyPath", "password", "sudoPassword"] as const;

/** How to log in, under the keys of `kubemend:ssh`. */
export type Access = Pick<Login & Passwords, (typeof FIELDS)[number]>;

function fieldsOf(access: Access, keep: (field: keyof Access) => boolean): Access {
  const kept = FIELDS.filter((field) => access[field] !== undefined && keep(field));
  return Object.fromEntries(kept.map((field) => [field, access[field]]));
}

/** What `access` says, and `base` does not say already. */
export function beyond(access: Access, base: Access = {}): Access {
  return fieldsOf(access, (field) => access[field] !== base[field]);
}

export function commonTo(all: readonly Access[]): Access {
  const [first = {}] = all;
  return fieldsOf(first, (field) => all.every((access) => access[field] === first[field]));
}

export function declaredAccess({ spec, credentials }: Declaration, name: string): Access | undefined {
  const node = spec.nodes.find((one) => one.name === name);
  return node && beyond({ ...node.login, ...credentials.passwords[name] });
}
