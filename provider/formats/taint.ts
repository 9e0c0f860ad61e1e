export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

/** Reads kubectl's form, `key=value:Effect`. */
export function parseTaint(text: string): Taint | undefined {
  const [, key, value, effect] = /^([\w./-]+)(?:=([\w.-]*))?:(NoSchedule|PreferNoSchedule|NoExecute)$/.exec(text) ?? [];
  return key && effect ? { key, ...(value ? { value } : {}), effect } : undefined;
}

export function formatTaint({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ""}:${effect}`;
}
