// Splits Markdown into blocks. It knows the common forms, and takes the rest for paragraphs.

export type Block =
  | { kind: "gap" | "rule" }
  | { kind: "paragraph"; text: string }
  | { kind: "heading"; text: string; level: number }
  | { kind: "code"; text: string; language: string }
  | { kind: "quote"; blocks: Block[] }
  | { kind: "list"; items: Item[]; start: number | undefined; loose: boolean }
  | { kind: "table"; rows: string[][] };

export interface Item {
  /** "[x] ", "[ ] " or "". */
  task: string;
  blocks: Block[];
}

const fence = /^( {0,3})(`{3,}(?=[^`]*$)|~{3,})(.*)$/;
const heading = /^ {0,3}(#{1,6})(?: +(.*?))?(?: +#+)? *$/;
const rule = /^ {0,3}(?:(?:- *){3,}|(?:\* *){3,}|(?:_ *){3,})$/;
const quote = /^ {0,3}> ?/;
const bullet = /^ {0,3}(?:\d{1,9}([.)])|([-+*]))(?: {1,4}|$)/;
const underline = /^ {0,3}(?:=+|-+) *$/;
const tableRule = /^ *\|? *:?-+:? *(?:\| *:?-+:? *)*\|? *$/;

const isBlank = (line: string): boolean => line.trim() === "";
const indentOf = (line: string): number => line.length - line.trimStart().length;
const continuesText = (line: string): boolean =>
  !isBlank(line) && ![fence, heading, rule, quote, bullet].some((opening) => opening.test(line));

function cellsOf(row: string): string[] {
  const inner = row.trim().replace(/^\||\|$/g, "");
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

/** Quotes and lists nested deeper than this stay as they are written. */
const maxDepth = 20;

export function parseBlocks(lines: string[], depth = 0): Block[] {
  if (depth > maxDepth) return [{ kind: "paragraph", text: lines.join("\n") }];
  const reader = new Reader(lines, depth);
  const blocks: Block[] = [];
  while (reader.at < lines.length) blocks.push(reader.block());
  return blocks;
}

class Reader {
  at = 0;

  constructor(
    private readonly lines: string[],
    private readonly depth: number,
  ) {}

  block(): Block {
    const line = this.lines[this.at];
    if (this.takeWhile(isBlank).length > 0) return { kind: "gap" };
    if (indentOf(line) >= 4) {
      const code = this.takeWhile((next) => indentOf(next) >= 4).map((next) => next.slice(4));
      return { kind: "code", text: code.join("\n"), language: "" };
    }
    if (quote.test(line)) {
      const quoted = this.takeWhile((next) => quote.test(next) || continuesText(next));
      return { kind: "quote", blocks: this.nested(quoted.map((next) => next.replace(quote, ""))) };
    }
    if (bullet.test(line) && !rule.test(line)) return this.list();
    this.at++;
    if (rule.test(line)) return { kind: "rule" };
    const [, hashes, title = ""] = heading.exec(line) ?? [];
    if (hashes) return { kind: "heading", text: title, level: hashes.length };
    const [, indent, marks, language] = fence.exec(line) ?? [];
    if (marks) return { kind: "code", text: this.code(marks, indent.length), language: language.trim() };
    return this.tableFollows() ? this.table(cellsOf(line)) : this.paragraph(line);
  }

  private nested(lines: string[]): Block[] {
    return parseBlocks(lines, this.depth + 1);
  }

  private takeWhile(wanted: (line: string) => boolean): string[] {
    const start = this.at;
    while (this.at < this.lines.length && wanted(this.lines[this.at])) this.at++;
    return this.lines.slice(start, this.at);
  }

  private code(marks: string, indent: number): string {
    const body = this.takeWhile((line) => !line.trim().startsWith(marks) || /[^`~ ]/.test(line));
    this.at++;
    return body.map((line) => line.slice(Math.min(indent, indentOf(line)))).join("\n");
  }

  private paragraph(first: string): Block {
    const rest = this.takeWhile((line) => continuesText(line) && !underline.test(line) && !this.tableFollows(1));
    const [text, next = ""] = [[first, ...rest].join("\n"), this.lines[this.at]];
    if (!underline.test(next)) return { kind: "paragraph", text };
    this.at++;
    return { kind: "heading", text, level: next.includes("=") ? 1 : 2 };
  }

  private tableFollows(ahead = 0): boolean {
    const line = this.lines[this.at + ahead] ?? "";
    return line.includes("|") && tableRule.test(line);
  }

  private table(header: string[]): Block {
    this.at++;
    const rows = this.takeWhile(continuesText).map(cellsOf);
    return { kind: "table", rows: [header, ...rows.map((row) => header.map((_, column) => row[column] ?? ""))] };
  }

  /** Returns the next line that is not blank, without taking anything. */
  private peek(): string {
    const start = this.at;
    this.takeWhile(isBlank);
    const line = this.lines[this.at] ?? "";
    this.at = start;
    return line;
  }

  private list(): Block {
    const signOf = (line: string) => (rule.test(line) ? undefined : bullet.exec(line)?.slice(1).join(""));
    const [sign, start] = [signOf(this.peek()), Number.parseInt(this.peek(), 10)];
    const items: Item[] = [];
    let loose = false;
    while (signOf(this.peek()) === sign) {
      if (this.takeWhile(isBlank).length > 0) loose = true;
      items.push(this.item());
    }
    loose ||= items.some(({ blocks }) => blocks.some(({ kind }) => kind === "gap"));
    return { kind: "list", items, start: Number.isNaN(start) ? undefined : start, loose };
  }

  private item(): Item {
    const opening = this.lines[this.at++];
    const first = opening.replace(bullet, "");
    const indent = opening.length - first.length;
    const rest = this.takeWhile((line) => {
      const previous = this.lines[this.at - 1].trimStart();
      if (previous === "" || indentOf(this.peek()) >= indent) return true;
      return continuesText(line) && !fence.test(previous);
    });
    const task = /^\[[ xX]\] /.exec(first)?.[0].toLowerCase() ?? "";
    const lines = [first.slice(task.length), ...rest.map((line) => line.slice(Math.min(indent, indentOf(line))))];
    return { task, blocks: this.nested(lines) };
  }
}
