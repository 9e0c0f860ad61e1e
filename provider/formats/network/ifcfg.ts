import { appendLines } from "../text.ts";
import {
  type Attachment,
  type Files,
  gives,
  type NetworkFormat,
  type Section,
  subnetFields,
  wholeFile,
} from "./format.ts";

const FOLDER = "/etc/sysconfig/network-scripts";
/** May hold the default gateway. */
const SHARED = "/etc/sysconfig/network";
const IGNORED = /(~|\.(bak|old|orig|rpmnew|rpmorig|rpmsave))$/;
const ADDRESS = /\b(?:IPADDR\d*|IPV6ADDR)=.*/g;

function sections(files: Files, { address }: Attachment): Section[] {
  const own = Object.keys(files).filter(
    (path) => path.includes("/ifcfg-") && gives(files[path] ?? "", ADDRESS, address),
  );
  const routes = own.flatMap((path) => ["/route-", "/route6-"].map((kind) => path.replace("/ifcfg-", kind)));
  return (own.length > 0 ? [...own, ...routes, SHARED] : [])
    .filter((path) => path in files)
    .map((path) => wholeFile(files, path));
}

/** Numbered addresses each have their own PREFIX or NETMASK. */
function setMask(section: string, to: Attachment): string {
  const number = new RegExp(String.raw`^[^#\n]*\bIPADDR(\d*)=["']?${to.address}\b`, "m").exec(section)?.[1];
  if (number === undefined) return section;
  const fields: Record<string, string> = { ...subnetFields(to), prefix: String(to.prefix) };
  const masked = section.replace(
    new RegExp(String.raw`^([ \t]*(PREFIX|NETMASK|NETWORK|BROADCAST)${number}=["']?)[\d.]+`, "gm"),
    (_, lead: string, key: string) => lead + fields[key.toLowerCase()],
  );
  const hasMask = new RegExp(String.raw`^[ \t]*(PREFIX|NETMASK)${number}=`, "m").test(masked);
  return hasMask ? masked : appendLines(masked, [`PREFIX${number}=${to.prefix}`]);
}

/** The files of Red Hat's network scripts, which NetworkManager reads too. */
export const ifcfg: NetworkFormat = {
  name: "ifcfg",
  patterns: [SHARED, `${FOLDER}/ifcfg-*`, `${FOLDER}/route*-*`],
  reads: (path) => path === SHARED || (path.startsWith(`${FOLDER}/`) && !IGNORED.test(path)),
  sections,
  setMask,
};
