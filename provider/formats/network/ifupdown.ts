import { type Attachment, type Files, gives, type NetworkFormat, type Section, subnetFields } from "./format.ts";

const STANZA = /^(?=[ \t]*(?:iface|mapping|auto|allow-\w+|source|source-directory)\s)/m;
const ADDRESS = /^[ \t]*address[ \t].*/gm;

function sections(files: Files, { address, device }: Attachment): Section[] {
  const stanzas = Object.entries(files).flatMap(([path, content]) => {
    let end = 0;
    return content.split(STANZA).map((text) => ({ path, text, start: end, end: (end += text.length) }));
  });
  const own = stanzas.filter(({ text }) => gives(text, ADDRESS, address));
  const starting = stanzas.filter(({ text }) => /(auto|allow-\w+)\s.*/.exec(text)?.[0].split(/\s+/).includes(device));
  return own.length > 0 ? stanzas.filter((stanza) => own.includes(stanza) || starting.includes(stanza)) : [];
}

function setMask(section: string, to: Attachment): string {
  const fields = subnetFields(to);
  const masked = section.replace(
    /^([ \t]*(netmask|network|broadcast)[ \t]+)[\d.]+/gm,
    (whole, lead: string, key: string) => (fields[key] ? lead + fields[key] : whole),
  );
  if (/^[ \t]*netmask\s/m.test(masked)) return masked;
  return masked.replace(new RegExp(String.raw`(?<=^[ \t]*address[ \t]+${to.address})(?!\S)`, "m"), `/${to.prefix}`);
}

export const ifupdown: NetworkFormat = {
  name: "ifupdown",
  patterns: ["/etc/network/interfaces", "/etc/network/interfaces.d/*"],
  reads: (path) => /^\/etc\/network\/interfaces($|\.d\/)/.test(path),
  sections,
  setMask,
};
