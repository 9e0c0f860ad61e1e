function quorumOf(voters: number): number {
  return Math.floor(voters / 2) + 1;
}

export function hasQuorum(voters: number, working: number): boolean {
  return working >= quorumOf(voters);
}

/** With one or two members, any restart pauses the cluster, however healthy it is. */
export function pausesOnRestart(voters: number): boolean {
  return !hasQuorum(voters, voters - 1);
}

/** Whether a working member may restart: the others keep a quorum, or the cluster is whole and too small to. */
export function mayRestartOne(voters: number, working: number): boolean {
  return hasQuorum(voters, working - 1) || (pausesOnRestart(voters) && working === voters);
}

export function mayRemoveWorking(voters: number, working: number): boolean {
  return voters > 1 && hasQuorum(voters - 1, working - 1);
}

/** etcd refuses a new member, even a learner, while any voter is out of touch. */
export function mayAdd(voters: number, working: number): boolean {
  return working === voters;
}

export function toleratedFailures(voters: number): number {
  return voters - quorumOf(voters);
}
