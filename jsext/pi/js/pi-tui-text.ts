// Text by the columns that it takes on a terminal.

declare const native: {
  width(text: string): number;
  plain(text: string): string;
  truncate(text: string, width: number, ellipsis: string): string;
  slice(line: string, start: number, length: number, strict: boolean): string;
  wrap(text: string, width: number): string[];
};

export const visibleWidth = (text: string): number => native.width(text);
export const stripTerminalSequences = (text: string): string => native.plain(text);
export const wrapTextWithAnsi = (text: string, width: number): string[] => native.wrap(text ?? "", width);
export const replaceControlCharacters = (text: string): string => text.replace(/[^ -~\xa0-\uffff]/g, " ");

export function sliceByColumn(line: string, start: number, length: number, strict = false): string {
  return native.slice(line, start, length, strict);
}

export function padToWidth(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - native.width(text)));
}

export function truncateToWidth(text: string, width: number, ellipsis = "...", pad = false): string {
  const cut = native.truncate(text, width, ellipsis);
  return pad ? padToWidth(cut, width) : cut;
}
