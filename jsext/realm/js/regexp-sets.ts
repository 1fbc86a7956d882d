const TOKEN = /\\[pPqu]\{(?:\\.|[^}])*\}|\\u[\da-fA-F]{4}|\\x..|\\c.|\\.|--|&&|./gsu;

const KEYCAP = String.raw`[#*0-9]\uFE0F\u20E3`;
const FLAG = String.raw`[\u{1F1E6}-\u{1F1FF}]{2}`;
const TAGGED = String.raw`\u{1F3F4}[\u{E0020}-\u{E007E}]+\u{E007F}`;
const MODIFIED = String.raw`\p{Emoji_Modifier_Base}\p{Emoji_Modifier}`;
const BASIC = String.raw`(?![\u{1F1E6}-\u{1F1FF}#*0-9])(?:\p{Emoji_Presentation}|\p{Emoji}\uFE0F)`;
const JOINABLE = String.raw`(?:${MODIFIED}|\p{Extended_Pictographic}\uFE0F?)`;
const JOINED = String.raw`${JOINABLE}(?:\u200D${JOINABLE})+`;

/** These go by the shape of a sequence, where Unicode lists the recommended ones. */
const STRING_PROPERTIES = new Map([
  ["Basic_Emoji", BASIC],
  ["Emoji_Keycap_Sequence", KEYCAP],
  ["RGI_Emoji_Flag_Sequence", FLAG],
  ["RGI_Emoji_Modifier_Sequence", MODIFIED],
  ["RGI_Emoji_Tag_Sequence", TAGGED],
  ["RGI_Emoji_ZWJ_Sequence", JOINED],
  ["RGI_Emoji", [JOINED, TAGGED, FLAG, KEYCAP, MODIFIED, BASIC].join("|")],
]);

/** Returns the pattern for a token that stands for strings, or else undefined. */
function strings(token: string): string | undefined {
  const inner = token.slice(3, -1);
  if (token.startsWith("\\p{")) return STRING_PROPERTIES.has(inner) ? `(?:${STRING_PROPERTIES.get(inner)})` : undefined;
  if (!token.startsWith("\\q{")) return undefined;
  const choices = inner.split(/(?<!\\)\|/).map((choice) => choice.match(TOKEN) ?? []);
  choices.sort((a, b) => b.length - a.length);
  return `(?:${choices.map((choice) => choice.map((one) => `[${member(one)}]`).join("")).join("|")})`;
}

/** Writes one character, or one class escape, as the flag u takes it between brackets. */
function member(token: string): string {
  const punctuation = /^\\?([!-/:-@[-^`{-~])$/.exec(token)?.[1];
  return punctuation ? `\\x${punctuation.charCodeAt(0).toString(16)}` : token;
}

/** Takes a class from tokens, which are past its opening bracket. */
function readClass(tokens: string[]): string {
  const negated = tokens[0] === "^" && tokens.shift();
  const operands: string[] = [];
  let operator: string | undefined;
  for (let token = tokens.shift(); token !== "]"; token = tokens.shift()) {
    if (token === undefined) throw new SyntaxError("Invalid regular expression: Unterminated character class");
    if (token === "--" || token === "&&") operator = token;
    else if (token === "[") operands.push(readClass(tokens));
    else if (tokens[0] === "-") operands.push(`[${member(token)}-${member(tokens.splice(0, 2)[1] ?? "")}]`);
    else operands.push(strings(token) ?? `[${member(token)}]`);
  }
  let set: string;
  if (operator) {
    const conditions = operands.slice(1).map((operand) => `(?${operator === "--" ? "!" : "="}${operand})`);
    set = `(?:${conditions.join("")}${operands[0]})`;
  } else {
    // Strings go first, as the longest match wins. The rest share one class, which leaves nothing to backtrack into.
    const plain = operands.filter((operand) => operand[0] === "[").map((operand) => operand.slice(1, -1));
    const others = operands.filter((operand) => operand[0] !== "[");
    set = others.length ? `(?:${others.join("|")}|[${plain.join("")}])` : `[${plain.join("")}]`;
  }
  return negated ? `(?:(?!${set})[^])` : set;
}

/** Rewrites a pattern for the flag v as one for the flag u. */
export function withoutSets(source: string): string {
  const tokens = source.match(TOKEN) ?? [];
  let pattern = "";
  for (let token = tokens.shift(); token !== undefined; token = tokens.shift()) {
    pattern += token === "[" ? readClass(tokens) : (strings(token) ?? token);
  }
  return pattern;
}
