/** Shell source. Only `sh` makes one, so text from a user or a host cannot become code by accident. */
export interface Script {
  readonly source: string;
}

type Value = string | number | Script | readonly (string | Script)[];

export function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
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
