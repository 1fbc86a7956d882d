// Where inspect breaks lines.
import { stripEscapes } from "./colors.ts";

export interface Page {
  breakLength: number;
  compact: boolean | number;
  colors: boolean;
  indent: number;
}

const width = (text: string, page: Page): number => (page.colors ? stripEscapes(text) : text).length;

/** Says whether entries go on one line after an opening. */
export function fits(entries: string[], opening: string, page: Page): boolean {
  const used = entries.reduce((sum, entry) => sum + width(entry, page) + 2, page.indent + opening.length + 10);
  return used <= page.breakLength && !opening.includes("\n") && !entries.some((entry) => entry.includes("\n"));
}

/** Sets a list's short entries in columns, aiming at a square. Returns the rows, or entries if they do not suit. */
export function columns(entries: string[], hasNote: boolean, numeric: boolean, page: Page): string[] {
  const cells = hasNote ? entries.slice(0, -1) : entries;
  const widths = cells.map((cell) => width(cell, page));
  const total = widths.reduce((sum, each) => sum + each + 2, 0);
  const widest = widths.reduce((most, each) => Math.max(most, each), 0) + 2;
  if (widest * 3 + page.indent >= page.breakLength || (total / widest <= 5 && widest > 8)) return entries;
  const typical = Math.max(widest - 3 - Math.sqrt(widest - total / entries.length), 1);
  const count = Math.min(
    Math.round(Math.sqrt(2.5 * typical * cells.length) / typical), // a character is about 2.5 times as high as wide
    Math.floor((page.breakLength - page.indent) / widest),
    Number(page.compact) * 4,
    15,
  );
  if (count <= 1) return entries;
  const room = new Array<number>(count).fill(0);
  widths.forEach((each, i) => {
    room[i % count] = Math.max(room[i % count], each);
  });
  const rows = [];
  for (let first = 0; first < cells.length; first += count) {
    const padded = cells.slice(first, first + count).map((cell, column, row) => {
      const gap = " ".repeat(room[column] - widths[first + column]);
      const comma = column < row.length - 1 ? ", " : "";
      return numeric ? gap + cell + comma : cell + (comma && comma + gap);
    });
    rows.push(padded.join(""));
  }
  return rows.concat(entries.slice(cells.length));
}

const SHORT_ESCAPES: Record<string, string> = { "\b": "b", "\t": "t", "\n": "n", "\f": "f", "\r": "r", "\\": "\\" };

/** Quotes text with the first kind of quotation mark that it does not contain. */
export function quote(text: string): string {
  const mark = ["'", '"', "`"].find((each) => !text.includes(each) && (each !== "`" || !text.includes("${"))) ?? "'";
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is escaped
  const escaped = text.replace(/[\x00-\x1f\x7f-\x9f\\']/g, (c) => {
    if (c === "'") return mark === c ? "\\'" : c;
    return `\\${SHORT_ESCAPES[c] ?? `x${c.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`}`;
  });
  return mark + escaped + mark;
}
