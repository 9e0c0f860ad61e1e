import { isUtf8 } from "node:buffer";

/** A name that is not UTF-8 keeps its bytes, as lone surrogates, so that the file can be named again. */
export function pathFrom(bytes: Buffer): string {
  return isUtf8(bytes)
    ? bytes.toString()
    : String.fromCharCode(...Array.from(bytes, (byte) => (byte < 0x80 ? byte : 0xdc00 + byte)));
}

/** Reads a list in base64 whose items each end in NUL, the one byte that no path holds. */
export function readPathList(base64: string): string[] {
  const items = Buffer.from(base64, "base64").toString("latin1").split("\0").slice(0, -1);
  return items.map((item) => pathFrom(Buffer.from(item, "latin1")));
}

export function isInside(path: string, folder: string): boolean {
  return path === folder || path.startsWith(`${folder}/`);
}

/** Whether a path is, or lies below, one of these shell patterns. Only `*` is special. */
export function matchesAny(path: string, patterns: readonly string[]): boolean {
  return patterns.some((pattern) =>
    pattern.includes("*")
      ? new RegExp(`^${pattern.replaceAll(".", "\\.").replaceAll("*", "[^/]*")}(/|$)`).test(path)
      : isInside(path, pattern),
  );
}

/** Whether a file comes with a program, as opposed to being one of the owner's settings. */
export function isVendorFile(path: string): boolean {
  return /^(\/usr)?\/lib\//.test(path);
}
