export function atLeast(version: string, major: number, minor: number): boolean {
  const [actualMajor = 0, actualMinor = 0] = (version.match(/\d+/g) ?? []).map(Number);
  return actualMajor > major || (actualMajor === major && actualMinor >= minor);
}
