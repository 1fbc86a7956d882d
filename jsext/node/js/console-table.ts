import { inspect } from "./inspect.ts";

const cell = (value: unknown): string => inspect(value, { depth: 0, maxArrayLength: 3, breakLength: Infinity });

/** Draws console.table's table: a row for each member of data, and a column for each of their properties. */
export function table(data: object, columns?: string[]): string {
  const members = data instanceof Map || data instanceof Set ? [...data.entries()] : Object.entries(data);
  const rows = members.map(([index, row]) => [String(index), Object(row) === row ? row : { Values: row }]);
  const names = columns ?? [...new Set(rows.flatMap(([, row]) => Object.keys(row)))];
  const grid: string[][] = [
    ["(index)", ...names],
    ...rows.map(([index, row]) => [index, ...names.map((name) => (name in row ? cell(row[name]) : ""))]),
  ];
  const widths = grid[0].map((_, i) => grid.reduce((most, row) => Math.max(most, row[i].length), 0));
  const rule = ([left, middle, right]: string) => left + widths.map((n) => "─".repeat(n + 2)).join(middle) + right;
  const [head, ...body] = grid.map((row) => `│ ${row.map((text, i) => text.padEnd(widths[i])).join(" │ ")} │`);
  return [rule("┌┬┐"), head, rule("├┼┤"), ...body, rule("└┴┘")].join("\n");
}
