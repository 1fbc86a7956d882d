// @earendil-works/pi-tui, for a host that has no terminal.

export { Box, type Component, Container, Spacer, Text, TruncatedText } from "./pi-tui-components.ts";
export { fuzzyFilter, fuzzyMatch } from "./pi-tui-fuzzy.ts";
export { CancellableLoader, Editor, Image, Input, Loader, SelectList, SettingsList } from "./pi-tui-inert.ts";
export {
  decodePrintableKey,
  decodePrintableKey as decodeKittyPrintable,
  getKeybindings,
  isKeyRelease,
  isKeyRepeat,
  Key,
  matchesKey,
  parseKey,
} from "./pi-tui-keys.ts";
export { Markdown } from "./pi-tui-markdown.ts";
export {
  replaceControlCharacters,
  sliceByColumn,
  stripTerminalSequences,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from "./pi-tui-text.ts";

export const CURSOR_MARKER = "\x1b_pi:c\x07";

export const getCapabilities = () => ({ images: null, trueColor: false, hyperlinks: false });
export const isKittyProtocolActive = (): boolean => false;
export const isFocusable = (component: object | null): boolean => component !== null && "focused" in component;
export const renderFakeCursor = (text: string): string => `\x1b[7m${text}\x1b[27m`;
export const hyperlink = (text: string, url: string): string => `\x1b]8;;${url}\x1b\\${text}\x1b]8;;\x1b\\`;
