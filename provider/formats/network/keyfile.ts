import { gives, type NetworkFormat, wholeFile } from "./format.ts";

const ADDRESS = /^[ \t]*address(?:es)?\d*[ \t]*=.*/gm;

/** NetworkManager's own files, one for each connection. */
export const keyfile: NetworkFormat = {
  name: "NetworkManager",
  patterns: ["/etc/NetworkManager/system-connections/*"],
  reads: (path) => path.startsWith("/etc/NetworkManager/system-connections/") && !path.endsWith("~"),
  sections: (files, { address }) =>
    Object.keys(files)
      .filter((path) => gives(files[path] ?? "", ADDRESS, address))
      .map((path) => wholeFile(files, path)),
  setMask: (section, { address, prefix }) =>
    section.replace(new RegExp(String.raw`(?<=^address\d*=${address})(?=,|\r?$)`, "m"), `/${prefix}`),
};
