import { isLoopback } from "../../formats/address.ts";
import { addressIn, HOSTS_FILE } from "../../formats/hosts-file.ts";
import { hasAddress, type Host } from "../../model/host.ts";

/** What a name stands for on a host. An address, or a name that only DNS knows, stays as it is. */
export function addressOn(client: Host, name: string): string {
  return addressIn(client.files[HOSTS_FILE]?.content ?? "", name) ?? name;
}

/** Whether a client that dials this address gets to that host. */
export function leadsTo(client: Host, address: string, host: Host | undefined): boolean {
  return isLoopback(address) ? host?.name === client.name : hasAddress(host, address);
}
