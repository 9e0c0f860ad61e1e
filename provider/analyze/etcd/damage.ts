// Damage that a member's files do not show by themselves: etcd's own verdict on them, and data unlike the others'.
import { commonest } from "../../collections.ts";
import { rejectedFlag } from "../../formats/log-errors.ts";
import type { MemberState } from "../../model/member.ts";
import type { Observed } from "../../model/observed.ts";
import { fatalError } from "../chain.ts";
import { hasQuorum } from "../quorum.ts";

const DAMAGE =
  /\bb?bolt\b|\bpage\b|freelist|invalid database|checksum|crc mismatch|\bwal(pb)?: |snap: |snapshot file|recover v3 backend|is out of range|corrupt|permanently removed/i;
const NOT_THE_DATA =
  /permission denied|not permitted|no space left|read-only|input\/output|too many open|cannot allocate|timeout|locked/;
const INCONSISTENCY = /data inconsistency/;

/** Whether etcd's last error is about its own files. */
export function blamesData(error: string): boolean {
  return DAMAGE.test(error) && !rejectedFlag(error) && !NOT_THE_DATA.test(error);
}

/** Whether a description of damage leaves the database above suspicion. */
export function sparesDatabase(damage: string): boolean {
  return !/\bb?bolt\b|\bpage\b|freelist|invalid database|inconsisten|hash|\/snap\/db/i.test(damage);
}

/** Of the members whose hashes differ, those that are outvoted. Without a majority of the voters, none is. */
function outvoted(members: Observed["members"]): string[] {
  const hashed = Object.entries(members).filter(([, { hash }]) => hash);
  const [usual] = commonest(hashed.map(([, { hash }]) => hash?.value));
  const agreeing = hashed.filter(([, { hash }]) => hash?.value === usual);
  const voters = agreeing[0]?.[1].members?.filter(({ learner }) => !learner).length ?? Infinity;
  if (!hasQuorum(voters, agreeing.length)) return [];
  return hashed.filter((one) => !agreeing.includes(one)).map(([name]) => name);
}

export function withDamage(members: Observed["members"], chains: Observed["chains"]): Observed["members"] {
  const errorOf = (name: string): string =>
    members[name]?.serving ? "" : (fatalError(chains?.[name]?.traces.etcd) ?? "");
  // It is the member that starts which reports an inconsistency, so that counts only against another that holds on.
  const isOutlasted = Object.keys(members).some(
    (name) => !members[name]?.damaged && !errorOf(name) && members[name]?.members,
  );
  const odd = outvoted(members);
  const damageOf = (name: string, { hash }: MemberState): string | undefined => {
    if (odd.includes(name)) return `its hash at revision ${hash?.revision} is not that of the other members`;
    const error = errorOf(name);
    const isDamage = INCONSISTENCY.test(error) ? isOutlasted : blamesData(error);
    return isDamage ? `etcd ends with "${error}"` : undefined;
  };
  return Object.fromEntries(
    Object.entries(members).map(([name, member]) => {
      const damaged = member.damaged ?? (member.unknown ? undefined : damageOf(name, member));
      return [name, damaged ? { ...member, damaged } : member];
    }),
  );
}
