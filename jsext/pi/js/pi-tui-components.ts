// The components that only show text. Extensions subclass them, so the fields have pi-tui's names.

import { padToWidth, truncateToWidth, wrapTextWithAnsi } from "./pi-tui-text.ts";
import type { Paint } from "./theme.ts";

export interface Component {
  render(width: number): string[];
  invalidate?(): void;
}

const blankLines = (count: number): string[] => Array.from({ length: Math.ceil(count) }, () => "");

/** Sets lines in a rectangle of this width, with margins around them. */
export function frame(lines: string[], width: number, paddingX: number, paddingY: number, background?: Paint) {
  const [margin, edge] = [" ".repeat(paddingX), blankLines(paddingY)];
  const rows = [...edge, ...lines.map((line) => margin + line), ...edge].map((row) => padToWidth(row, width));
  return background ? rows.map((row) => background(row)) : rows;
}

export const innerWidth = (width: number, paddingX: number): number => Math.max(1, width - 2 * paddingX);

export class Text {
  constructor(
    protected text = "",
    protected paddingX = 1,
    protected paddingY = 1,
    private customBgFn?: Paint,
  ) {}

  setText(text: string): void {
    this.text = text;
  }

  setCustomBgFn(background?: Paint): void {
    this.customBgFn = background;
  }

  setPaddingX(paddingX: number): void {
    this.paddingX = paddingX;
  }

  invalidate(): void {}

  render(width: number): string[] {
    if (!this.text?.trim()) return [];
    const margin = Math.max(0, Math.min(this.paddingX, (width - 1) >> 1));
    const lines = wrapTextWithAnsi(this.text.replaceAll("\t", "   "), innerWidth(width, margin));
    return frame(lines, width, margin, this.paddingY, this.customBgFn);
  }
}

export class TruncatedText {
  constructor(
    private readonly text: string,
    private readonly paddingX = 0,
    private readonly paddingY = 0,
  ) {}

  invalidate(): void {}

  render(width: number): string[] {
    const line = truncateToWidth(this.text.split("\n", 1)[0], innerWidth(width, this.paddingX));
    return frame([line], width, this.paddingX, this.paddingY);
  }
}

export class Spacer {
  constructor(private lines = 1) {}

  setLines(lines: number): void {
    this.lines = lines;
  }

  invalidate(): void {}

  render(): string[] {
    return blankLines(this.lines);
  }
}

export class Container {
  children: Component[] = [];

  addChild(child: Component): void {
    this.children.push(child);
  }

  removeChild(child: Component): void {
    if (this.children.includes(child)) this.children.splice(this.children.indexOf(child), 1);
  }

  clear(): void {
    this.children = [];
  }

  invalidate(): void {
    for (const child of this.children) child.invalidate?.();
  }

  render(width: number): string[] {
    return this.children.flatMap((child) => child.render(width));
  }
}

export class Box extends Container {
  constructor(
    private paddingX = 1,
    private readonly paddingY = 1,
    private bgFn?: Paint,
  ) {
    super();
  }

  setBgFn(background?: Paint): void {
    this.bgFn = background;
  }

  setPaddingX(paddingX: number): void {
    this.paddingX = paddingX;
  }

  override render(width: number): string[] {
    const lines = super.render(innerWidth(width, this.paddingX));
    return lines.length > 0 ? frame(lines, width, this.paddingX, this.paddingY, this.bgFn) : [];
  }
}
