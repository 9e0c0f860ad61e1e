const RESPONSE_CODES = ["no address", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED"];

/** A query for a name's address, as escapes for printf. */
export function dnsQuery(name: string, ipv6: boolean): string {
  const labels = name
    .split(".")
    .filter(Boolean)
    .flatMap((label) => [Buffer.byteLength(label), ...Buffer.from(label)]);
  const header = [0x6b, 0x6d, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0];
  return [...header, ...labels, 0, 0, ipv6 ? 28 : 1, 0, 1]
    .map((byte) => `\\${byte.toString(8).padStart(3, "0")}`)
    .join("");
}

/** What a reply that starts with these bytes has in place of an address. */
export function dnsError([, , , flags = 0, , , high = 0, low = 0]: readonly number[]): string | undefined {
  const code = flags & 15;
  return code === 0 && high + low > 0 ? undefined : (RESPONSE_CODES[code] ?? `the code ${code}`);
}
