// The theme that renderers and ctx.ui get. It uses a terminal's own sixteen colours, so it suits light and dark alike.

export type Paint = (text: string) => string;
/** An index of the 256-colour palette, "#rrggbb", or "" for the terminal's default. */
type Colour = string | number;
type Colours = Record<string, Colour>;

const attributes = {
  bold: [1, 22],
  dim: [2, 22],
  italic: [3, 23],
  underline: [4, 24],
  inverse: [7, 27],
  strikethrough: [9, 29],
} as const;
type Attribute = keyof typeof attributes;

const sgr = (parameters: string | number): string => `\x1b[${parameters}m`;

/** Sets the style again wherever something inside the text ends it. */
function enclose(text: string, opening: string, closing: string): string {
  return opening + String(text).replaceAll(closing, closing + opening) + closing;
}

function emphasise(attribute: Attribute, text: string): string {
  const [on, off] = attributes[attribute];
  return text === "" ? "" : enclose(text, sgr(on), sgr(off));
}

/** The layer is 3 for the foreground and 4 for the background. */
function sequence(layer: 3 | 4, colour: Colour = ""): string {
  if (typeof colour === "number") return sgr(`${layer}8;5;${colour}`);
  const channels = /^#(\w\w)(\w\w)(\w\w)$/.exec(colour)?.slice(1);
  return sgr(channels ? `${layer}8;2;${channels.map((hex) => Number.parseInt(hex, 16)).join(";")}` : `${layer}9`);
}

/** A name that the theme has no colour for gets the terminal's default. */
export class Theme {
  readonly name: string | undefined;
  readonly appearance: string;

  constructor(
    private readonly foregrounds: Colours,
    private readonly backgrounds: Colours,
    private readonly mode = "256color",
    options: { name?: string; appearance?: string } = {},
  ) {
    this.name = options.name;
    this.appearance = options.appearance ?? "dark";
  }

  // These are bound, because extensions pass them around.
  getFgAnsi = (name: string): string => sequence(3, this.foregrounds[name]);
  getBgAnsi = (name: string): string => sequence(4, this.backgrounds[name]);
  fg = (name: string, text: string): string => enclose(text, this.getFgAnsi(name), sgr(39));
  bg = (name: string, text: string): string => enclose(text, this.getBgAnsi(name), sgr(49));
  bold: Paint = (text) => emphasise("bold", text);
  italic: Paint = (text) => emphasise("italic", text);
  underline: Paint = (text) => emphasise("underline", text);
  inverse: Paint = (text) => emphasise("inverse", text);
  strikethrough: Paint = (text) => emphasise("strikethrough", text);

  style(text: string, how: { fg?: string; bg?: string } & Partial<Record<Attribute, boolean>>): string {
    const wanted = (Object.keys(attributes) as Attribute[]).filter((attribute) => how[attribute]);
    const emphasised = wanted.reduce((inner, attribute) => emphasise(attribute, inner), text);
    const coloured = how.fg ? this.fg(how.fg, emphasised) : emphasised;
    return how.bg ? this.bg(how.bg, coloured) : coloured;
  }

  getColorMode(): string {
    return this.mode;
  }

  getThinkingBorderColor(level: string): Paint {
    return (text) => this.fg(`thinking${level.charAt(0).toUpperCase()}${level.slice(1)}`, text);
  }

  getBashModeBorderColor(): Paint {
    return (text) => this.fg("bashMode", text);
  }
}

const namesByColour = {
  1: "error toolDiffRemoved thinkingMax",
  2: "success toolDiffAdded bashMode mdCodeBlock syntaxString",
  3: "warning mdHeading syntaxFunction",
  4: "border mdLink syntaxKeyword thinkingLow thinkingMedium",
  5: "customMessageLabel syntaxNumber thinkingHigh thinkingXhigh",
  6: "accent borderAccent mdCode mdListBullet syntaxType",
  8:
    "muted dim borderMuted thinkingText thinkingOff thinkingMinimal toolDiffContext syntaxComment" +
    " mdLinkUrl mdCodeBlockBorder mdQuote mdQuoteBorder mdHr",
};

const foregrounds: Colours = {};
for (const [colour, names] of Object.entries(namesByColour)) {
  for (const name of names.split(" ")) foregrounds[name] = Number(colour);
}

export const theme = new Theme(foregrounds, { selectedBg: 8, searchMatchBg: 3 }, "256color", { name: "primed" });

/** Returns what gives text one of the theme's colours. */
export function paint(name: string): Paint {
  return (text) => theme.fg(name, text);
}
