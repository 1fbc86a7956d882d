// biome-ignore-all lint/suspicious/noControlCharactersInRegex: they are what is removed

/** The codes that turn each terminal style on and off. */
export const colors: Record<string, [number, number]> = {
  reset: [0, 0],
  bold: [1, 22],
  dim: [2, 22],
  italic: [3, 23],
  underline: [4, 24],
  blink: [5, 25],
  inverse: [7, 27],
  hidden: [8, 28],
  strikethrough: [9, 29],
  doubleunderline: [21, 24],
  framed: [51, 54],
  overlined: [53, 55],
};

"Black Red Green Yellow Blue Magenta Cyan White".split(" ").forEach((hue, i) => {
  colors[hue.toLowerCase()] = [30 + i, 39];
  colors[`bg${hue}`] = [40 + i, 49];
  colors[`${hue.toLowerCase()}Bright`] = [90 + i, 39];
  colors[`bg${hue}Bright`] = [100 + i, 49];
});
colors.gray = colors.grey = colors.blackBright;
colors.bgGray = colors.bgGrey = colors.bgBlackBright;

export function paint(text: string, style: string): string {
  const codes = colors[style];
  return codes ? `\x1b[${codes[0]}m${text}\x1b[${codes[1]}m` : text;
}

/** Removes commands to the terminal: those ended by a terminator, control sequences, and short escapes. */
export function stripEscapes(text: string): string {
  return text.replace(
    /\x1b\][^\x07\x1b\x9c]*(?:\x07|\x1b\\|\x9c)|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[()#]?[0-~]/g,
    "",
  );
}
