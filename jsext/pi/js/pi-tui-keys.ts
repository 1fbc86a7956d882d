// Names of keys, and the bytes that terminals send for them.

const modifierBits: Record<string, number> = { shift: 1, alt: 2, ctrl: 4, super: 8 };
const lockBits = 64 + 128;

const pairs = (list: string): Record<string, string> =>
  Object.fromEntries(list.split(" ").map((pair) => [pair.slice(1), pair[0]]));

const symbols = pairs(
  "`backtick -hyphen =equals [leftbracket ]rightbracket \\backslash ;semicolon 'quote ,comma .period /slash" +
    " !exclamation @at #hash $dollar %percent ^caret &ampersand *asterisk (leftparen )rightparen _underscore" +
    " +plus |pipe ~tilde {leftbrace }rightbrace :colon <lessthan >greaterthan ?question",
);
const byFinal = pairs("Aup Bdown Cright Dleft Eclear Fend Hhome Pf1 Qf2 Rf3 Sf4");
const byCode: Record<number, string> = { 9: "tab", 13: "enter", 27: "escape", 32: "space", 127: "backspace" };
/** Indexed by the number in ESC [ number ~. */
const byNumber = ",home,insert,delete,end,pageUp,pageDown,home,end,,,f1,f2,f3,f4,f5,,f6,f7,f8,f9,f10,,f11,f12".split(
  ",",
);
const aliases: Record<string, string> = { esc: "escape", return: "enter" };
const chords =
  "ctrl shift alt super ctrlShift shiftCtrl ctrlAlt altCtrl shiftAlt altShift ctrlSuper superCtrl" +
  " shiftSuper superShift altSuper superAlt ctrlShiftAlt ctrlShiftSuper";

export const Key: Record<string, string | ((key: string) => string)> = { ...symbols };
for (const name of [...Object.keys({ ...byFinal, ...aliases }), ...Object.values(byCode), ...byNumber]) {
  if (name) Key[name] = name;
}
for (const chord of chords.split(" ")) {
  Key[chord] = (key) => `${chord.replace(/[A-Z]/g, "+$&").toLowerCase()}+${key}`;
}

interface Stroke {
  key: string | undefined;
  modifiers: number;
  /** 2 for a repeat and 3 for a release, under the Kitty protocol. */
  event?: number;
  /** What it types, under the Kitty protocol. */
  typed?: string;
}

const character = (code: number): string | undefined =>
  code >= 32 && code <= 0x10ffff ? String.fromCodePoint(code) : undefined;

/** Decodes what follows ESC [ or ESC O. */
function decodeSequence(body: string): Stroke | undefined {
  const [, parameters, final] = /^([\d;:]*)([A-Zu~])$/.exec(body) ?? [];
  if (!final) return undefined;
  const [[first, shifted], [held, event] = [], [other] = []] = parameters
    .split(";")
    .map((p) => p.split(":").map(Number));
  const modifiers = ((held || 1) - 1) & ~lockBits;
  if (final === "Z") return { key: "tab", modifiers: modifierBits.shift };
  if (final === "u" || (final === "~" && first === 27)) {
    const code = final === "u" ? first : other;
    const typed = modifiers <= modifierBits.shift ? character((modifiers && shifted) || code) : undefined;
    return { key: byCode[code] ?? character(code)?.toLowerCase(), modifiers, event, typed };
  }
  const key = final === "~" ? byNumber[first] : Object.keys(byFinal).find((name) => byFinal[name] === final);
  return { key, modifiers, event };
}

function decode(data: string): Stroke | undefined {
  if (data.length > 2 && (data.startsWith("\x1b[") || data.startsWith("\x1bO"))) return decodeSequence(data.slice(2));
  if (data.length === 2 && data[0] === "\x1b") {
    const stroke = decode(data[1]);
    return stroke && { ...stroke, modifiers: stroke.modifiers | modifierBits.alt };
  }
  if (data.length !== 1 || data > "\x7f") return undefined;
  const code = data.charCodeAt(0);
  const named = byCode[{ 8: 127, 10: 13 }[code] ?? code];
  if (named) return { key: named, modifiers: 0 };
  if (code >= 32) return { key: data.toLowerCase(), modifiers: data === data.toLowerCase() ? 0 : modifierBits.shift };
  const key = { 0: "space", 31: "-" }[code] ?? String.fromCharCode(code + 64).toLowerCase();
  return { key, modifiers: modifierBits.ctrl };
}

/** Terminals commonly send these for alt and an arrow. */
const wordMotions: Record<string, string> = { "\x1bb": "alt+left", "\x1bf": "alt+right" };

export function matchesKey(data: string, keyId: string): boolean {
  if (wordMotions[data] === keyId) return true;
  const [, prefix = "", name = ""] = /^((?:\w+\+)*)(.+)$/.exec(keyId.toLowerCase()) ?? [];
  const modifiers = prefix.split("+").reduce((bits, modifier) => bits | (modifierBits[modifier] ?? 0), 0);
  // Some control characters are also keys of their own, as ctrl+i is tab.
  if (
    modifiers === modifierBits.ctrl &&
    /^[a-z[]$/.test(name) &&
    data === String.fromCharCode(name.charCodeAt(0) & 31)
  ) {
    return true;
  }
  const stroke = decode(data);
  return stroke?.modifiers === modifiers && stroke.key?.toLowerCase() === (aliases[name] ?? name);
}

export function parseKey(data: string): string | undefined {
  if (/^[!-~]$/.test(data)) return data;
  if (Object.hasOwn(wordMotions, data)) return wordMotions[data];
  const { key, modifiers = 0 } = decode(data) ?? {};
  const held = ["shift", "ctrl", "alt", "super"].filter((name) => modifiers & modifierBits[name]);
  return key ? [...held, key].join("+") : undefined;
}

export const isKeyRepeat = (data: string): boolean => decode(data)?.event === 2;
export const isKeyRelease = (data: string): boolean => decode(data)?.event === 3;
export const decodePrintableKey = (data: string): string | undefined => decode(data)?.typed;

/** The keys that hints name most, as pi binds them by default. */
const bindings: Record<string, string[]> = {
  "app.interrupt": ["escape"],
  "app.tools.expand": ["ctrl+o"],
  "tui.input.newLine": ["shift+enter", "ctrl+j"],
  "tui.input.submit": ["enter"],
  "tui.input.tab": ["tab"],
  "tui.select.up": ["up"],
  "tui.select.down": ["down"],
  "tui.select.pageUp": ["pageUp"],
  "tui.select.pageDown": ["pageDown"],
  "tui.select.confirm": ["enter"],
  "tui.select.cancel": ["escape", "ctrl+c"],
};

export function getKeybindings() {
  const getKeys = (binding: string): string[] => [...(bindings[binding] ?? [])];
  return { getKeys, matches: (data: string, binding: string) => getKeys(binding).some((key) => matchesKey(data, key)) };
}
