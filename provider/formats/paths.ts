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
