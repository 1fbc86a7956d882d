// The Markdown component.

import { frame, innerWidth } from "./pi-tui-components.ts";
import { type Block, parseBlocks } from "./pi-tui-markdown-blocks.ts";
import { padToWidth, visibleWidth, wrapTextWithAnsi } from "./pi-tui-text.ts";
import type { Paint } from "./theme.ts";

const emphases = ["bold", "italic", "strikethrough", "underline"] as const;
type Emphasis = (typeof emphases)[number];
type Part = "heading" | "link" | "linkUrl" | "code" | "codeBlock" | "codeBlockBorder" | "quote" | "quoteBorder";

interface MarkdownTheme extends Record<Emphasis | Part | "hr" | "listBullet", Paint> {
  highlightCode?(code: string, language?: string): string[];
  codeBlockIndent?: string;
}

type TextStyle = { color?: Paint; bgColor?: Paint } & Partial<Record<Emphasis, boolean>>;

const spans = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<ticks>`+)(?<code>[^`]|[^`][\s\S]*?[^`])\k<ticks>(?!`)/,
    /(?<image>!?)\[(?<label>[^[\]]*)\]\((?<target>[^\s)]*)(?: +"[^"]*")?\)/,
    /<(?<address>https?:[^\s<>]+)>|(?<bare>https?:\/\/[^\s<]*[^\s<.,:;!?)*_~])/,
    /(?<stars>\*\*|~~)(?![\s])(?<strong>[\s\S]*?[^\s]\*?)\k<stars>/,
    /\b__(?!\s)(?<lowStrong>[\s\S]*?\S)__\b/,
    /\*(?![\s*])(?<slanted>(?:\*\*[^*]+\*\*|[^*])+)(?<!\s)\*|\b_(?![\s_])(?<lowSlanted>[\s\S]*?\S)_\b/,
    /(?: {2,}|\\)\n/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

const maxRuleWidth = 80;
/** A table keeps words up to this long whole, if it has the room. */
const maxWordWidth = 30;
const sum = (numbers: number[]): number => numbers.reduce((total, one) => total + one, 0);
const widest = (texts: string[]): number => texts.reduce((most, text) => Math.max(most, visibleWidth(text)), 1);

/** Widens columns towards what they want, each in proportion to what it lacks, until the room is used. */
function widen(widths: number[], wanted: number[], room: number): number[] {
  if (sum(wanted) <= room) return wanted;
  const share = (room - sum(widths)) / (sum(wanted) - sum(widths));
  const grown = widths.map((width, i) => width + Math.floor(share * (wanted[i] - width)));
  let spare = room - sum(grown);
  return grown.map((width, i) => (width < wanted[i] && spare-- > 0 ? width + 1 : width));
}

/** Ends the styles on each broken line, so that they do not reach the border. */
function wrapCell(text: string, width: number): string[] {
  const lines = wrapTextWithAnsi(text, width);
  return lines.map((line, i) => (i < lines.length - 1 ? `${line}\x1b[22;23;24;25;27;28;29;39m` : line));
}

/** Lays out blocks, and paints their plain text with ink. */
class Typesetter {
  constructor(
    private readonly theme: MarkdownTheme,
    private readonly ink: Paint,
  ) {}

  blocks(blocks: Block[], width: number): string[] {
    return blocks.flatMap((block, i) => {
      const [lines, next] = [this.block(block, width), blocks[i + 1]?.kind ?? "gap"];
      const touches = [block.kind, next].includes("gap") || block.kind === "list";
      return touches || (block.kind === "paragraph" && next === "list") ? lines : [...lines, ""];
    });
  }

  private block(block: Block, width: number): string[] {
    const { theme } = this;
    switch (block.kind) {
      case "gap":
        return [""];
      case "rule":
        return [theme.hr("─".repeat(Math.min(width, maxRuleWidth)))];
      case "paragraph":
        return wrapTextWithAnsi(this.inline(block.text), width);
      case "heading": {
        const ink: Paint = (text) => theme.heading(theme.bold(block.level === 1 ? theme.underline(text) : text));
        const hashes = block.level > 2 ? ink(`${"#".repeat(block.level)} `) : "";
        return wrapTextWithAnsi(hashes + new Typesetter(theme, ink).inline(block.text), width);
      }
      case "code": {
        const { text, language } = block;
        const lines = theme.highlightCode?.(text, language) ?? text.split("\n").map((line) => theme.codeBlock(line));
        const indented = lines.map((line) => (theme.codeBlockIndent ?? "  ") + line);
        const fenced = [theme.codeBlockBorder(`\`\`\`${language}`), ...indented, theme.codeBlockBorder("```")];
        return fenced.flatMap((line) => wrapTextWithAnsi(line, width));
      }
      case "quote": {
        const lines = new Typesetter(theme, (text) => text).blocks(block.blocks, innerWidth(width, 1));
        while (lines.at(-1) === "") lines.pop();
        return lines.map((line) => theme.quoteBorder("│ ") + theme.quote(theme.italic(line)));
      }
      case "list":
        return this.list(block, width, "");
      case "table":
        return this.table(block.rows, width);
    }
  }

  private list({ items, start, loose }: Block & { kind: "list" }, width: number, indent: string): string[] {
    return items.flatMap(({ task, blocks }, i) => {
      const marker = (start === undefined ? "- " : `${start + i}. `) + task;
      const room = Math.max(1, width - indent.length - marker.length);
      const lines: string[] = loose && i > 0 ? [""] : [];
      let lead = this.theme.listBullet(marker);
      for (const block of blocks) {
        if (block.kind === "list") {
          lines.push(...this.list(block, width, `${indent}    `));
          continue;
        }
        for (const line of this.block(block, room)) {
          lines.push(indent + lead + line);
          lead = " ".repeat(marker.length);
        }
      }
      return lines;
    });
  }

  private table(source: string[][], width: number): string[] {
    const rows = source.map((row) => row.map((cell) => this.inline(cell)));
    const columns = rows[0].map((_, i) => rows.map((row) => row[i]));
    const room = width - 3 * columns.length - 1;
    if (room < columns.length) return rows.flatMap((row) => wrapTextWithAnsi(`| ${row.join(" | ")} |`, width));
    const words = columns.map((cells) => Math.min(widest(cells.join(" ").split(" ")), maxWordWidth));
    const least = widen(Array(columns.length).fill(1), words, room);
    const widths = widen(least, columns.map(widest), room);
    const border = ([left, middle, right]: string) => left + widths.map((w) => "─".repeat(w + 2)).join(middle) + right;
    const body = rows.flatMap((row, r) => {
      const cells = row.map((cell, i) => wrapCell(cell, widths[i]));
      const lines = Array.from({ length: Math.max(...cells.map(({ length }) => length)) }, (_, line) => {
        const parts = cells.map((cell, i) => padToWidth(cell[line] ?? "", widths[i]));
        return `│ ${parts.map((part) => (r === 0 ? this.theme.bold(part) : part)).join(" │ ")} │`;
      });
      return [border(r === 0 ? "┌┬┐" : "├┼┤"), ...lines];
    });
    return [...body, border("└┴┘")];
  }

  private inline(text: string): string {
    let [done, at] = ["", 0];
    // matchAll would compile the pattern again at each call.
    for (;;) {
      spans.lastIndex = at;
      const match = spans.exec(text);
      if (!match) return done + this.plain(text.slice(at));
      done += this.plain(text.slice(at, match.index)) + this.span(match.groups ?? {});
      at = match.index + match[0].length;
    }
  }

  private plain(text: string): string {
    const lines = text.split("\n");
    return lines.map((line) => line && this.ink(line)).join("\n");
  }

  private span(found: Record<string, string | undefined>): string {
    const { theme } = this;
    const { escaped, code, image, label, target, stars } = found;
    const [address, strong] = [found.address ?? found.bare, found.strong ?? found.lowStrong];
    const slanted = found.slanted ?? found.lowSlanted;
    if (escaped) return this.plain(escaped);
    if (code) return theme.code(code.replaceAll("\n", " ").replace(/^ (.*\S.*) $/, "$1"));
    if (address) return theme.link(theme.underline(this.plain(address)));
    if (strong) return theme[stars === "~~" ? "strikethrough" : "bold"](this.inline(strong));
    if (slanted) return theme.italic(this.inline(slanted));
    if (label === undefined) return "\n";
    if (image) return this.plain(label);
    return theme.link(theme.underline(this.inline(label))) + (label === target ? "" : theme.linkUrl(` (${target})`));
  }
}

export class Markdown {
  constructor(
    private text: string,
    private readonly paddingX: number,
    private readonly paddingY: number,
    private readonly theme: MarkdownTheme,
    private readonly defaultTextStyle: TextStyle = {},
    private readonly options: { transform?(text: string, width: number): string } = {},
  ) {}

  setText(text: string): void {
    this.text = text;
  }

  invalidate(): void {}

  render(width: number): string[] {
    const [room, style] = [innerWidth(width, this.paddingX), this.defaultTextStyle];
    const text = this.options.transform?.(this.text, room) ?? this.text;
    if (!text?.trim()) return [];
    const ink: Paint = (plain) =>
      emphases.reduce((inner, name) => (style[name] ? this.theme[name](inner) : inner), style.color?.(plain) ?? plain);
    const source = text.replaceAll("\t", "   ").replaceAll("\r\n", "\n").replace(/\n$/, "");
    const lines = new Typesetter(this.theme, ink).blocks(parseBlocks(source.split("\n")), room);
    return frame(lines, width, this.paddingX, this.paddingY, style.bgColor);
  }
}
