import { printable } from "../report/printable.ts";

/** `paint` gets each cell once its width is known, so that colours do not shift the columns. */
export function table(
  rows: readonly (readonly string[])[],
  paint: (cell: string, row: number, column: number) => string = (cell) => cell,
): string {
  const cells = rows.map((row) => row.map((cell) => printable(cell).replace(/[\t\n]/g, " ")));
  const widths: number[] = [];
  for (const row of cells) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  return cells
    .map((row, index) =>
      row
        .map((cell, column) => paint(cell, index, column) + " ".repeat((widths[column] ?? 0) - cell.length))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}
