// Cutting, measuring and parsing text.

export interface TruncationOptions {
  maxLines?: number;
  maxBytes?: number;
}

export interface TruncationResult extends Required<TruncationOptions> {
  content: string;
  truncated: boolean;
  truncatedBy: "lines" | "bytes" | null;
  totalLines: number;
  totalBytes: number;
  outputLines: number;
  outputBytes: number;
  lastLinePartial: boolean;
  firstLineExceedsLimit: boolean;
}

declare const native: {
  truncate(text: string, maxLines: number, maxBytes: number, fromEnd: boolean): TruncationResult;
  parseYAML(text: string): unknown;
};

export const DEFAULT_MAX_LINES = 2000;
export const DEFAULT_MAX_BYTES = 50 * 1024;

function truncating(fromEnd: boolean) {
  const bounded = (limit: number) => Math.min(limit, Number.MAX_SAFE_INTEGER);
  return (text: string, options: TruncationOptions = {}): TruncationResult => {
    const [maxLines, maxBytes] = [options.maxLines ?? DEFAULT_MAX_LINES, options.maxBytes ?? DEFAULT_MAX_BYTES];
    return { ...native.truncate(text, bounded(maxLines), bounded(maxBytes), fromEnd), maxLines, maxBytes };
  };
}

export const truncateHead = truncating(false);
export const truncateTail = truncating(true);

/** The first so many UTF-16 units, less half a character. */
export function startOf(text: string, length: number): string {
  const end = Math.max(length, 0);
  return text.slice(0, (text.codePointAt(end - 1) ?? 0) > 0xffff ? end - 1 : end);
}

export function truncateLine(line: string, maxChars = 500): { text: string; wasTruncated: boolean } {
  const wasTruncated = line.length > maxChars;
  return { text: wasTruncated ? `${startOf(line, maxChars)}... [truncated]` : line, wasTruncated };
}

export function formatSize(bytes: number): string {
  if (bytes < 2 ** 10) return `${bytes}B`;
  const [unit, name] = bytes < 2 ** 20 ? [2 ** 10, "KB"] : [2 ** 20, "MB"];
  return (bytes / unit).toFixed(1) + name;
}

/** Writes a read call's lines as ":first-last". */
export function formatReadLineRange(offset?: unknown, limit?: unknown): string {
  const [first, count] = [Number(offset ?? 1), Number(limit ?? 0)];
  if ((offset ?? limit ?? null) === null || !Number.isFinite(first + count)) return "";
  return (limit ?? null) === null || first + count === 1 ? `:${first}` : `:${first}-${first + count - 1}`;
}

export function parseFrontmatter<T = Record<string, unknown>>(content: string): { frontmatter: T; body: string } {
  const text = (content.startsWith("\uFEFF") ? content.slice(1) : content).replace(/\r\n?/g, "\n");
  const end = text.startsWith("---") ? text.indexOf("\n---") : -1;
  if (end < 0) return { frontmatter: {} as T, body: text };
  return { frontmatter: (native.parseYAML(text.slice(4, end)) ?? {}) as T, body: text.slice(end + 4).trim() };
}

export const stripFrontmatter = (content: string): string => parseFrontmatter(content).body;
