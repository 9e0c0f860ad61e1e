/** Shell source. Only `sh` makes one, so text from a user or a host cannot become code by accident. */
export interface Script {
  readonly source: string;
}

type Value = string | number | Script | readonly (string | Script)[];

/** A path may hold bytes that are not UTF-8. They stand as `pathFrom` has put them, and only printf can spell them. */
export function quote(text: string): string {
  const spell = (byte: string): string => `'"$(printf '\\${(byte.charCodeAt(0) & 0xff).toString(8)}')"'`;
  return `'${text.replaceAll("'", `'\\''`).replace(/[\uDC80-\uDCFF]/gu, spell)}'`;
}

function render(value: Value): string {
  if (typeof value !== "object") return quote(String(value));
  if ("source" in value) return value.source;
  return value.map((item) => (typeof item === "string" ? `${quote(item)} ` : `${item.source}\n`)).join("");
}

/** Quotes every interpolated text. A list of texts becomes words, and a list of scripts becomes lines. */
export function sh(parts: TemplateStringsArray, ...values: Value[]): Script {
  const literals = parts.raw.map((part) => part.replaceAll("\\${", "${"));
  return { source: String.raw({ raw: literals }, ...values.map(render)) };
}
