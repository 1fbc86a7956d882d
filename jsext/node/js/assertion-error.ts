import { inspect } from "./inspect.ts";

export interface Failure {
  message?: string;
  actual?: unknown;
  expected?: unknown;
  operator?: string;
}

const show = (value: unknown): string =>
  inspect(value, { compact: false, depth: 1000, maxArrayLength: null, sorted: true, customInspect: false });

/** Beyond this many pairs of lines, no common ones are sought. */
const MAX_PAIRS = 250_000;

/** Marks the lines that only actual has with +, and those that only expected has with -. */
function difference(actual: string[], expected: string[]): string {
  const alike = (i: number, j: number) =>
    actual[i] === expected[j] || `${actual[i]},` === expected[j] || actual[i] === `${expected[j]},`;
  const common: number[][] = [];
  const shared = (i: number, j: number) => common[i]?.[j] ?? 0;
  for (let i = actual.length * expected.length > MAX_PAIRS ? -1 : actual.length - 1; i >= 0; i--) {
    common[i] = new Array(expected.length).fill(0);
    for (let j = expected.length - 1; j >= 0; j--) {
      common[i][j] = alike(i, j) ? shared(i + 1, j + 1) + 1 : Math.max(shared(i + 1, j), shared(i, j + 1));
    }
  }
  let text = "";
  for (let i = 0, j = 0; i < actual.length || j < expected.length; ) {
    if (i < actual.length && j < expected.length && alike(i, j)) {
      text += `  ${actual[i].length > expected[j].length ? actual[i] : expected[j]}\n`;
      [i, j] = [i + 1, j + 1];
    } else if (j === expected.length || (i < actual.length && shared(i + 1, j) >= shared(i, j + 1))) {
      text += `+ ${actual[i++]}\n`;
    } else text += `- ${expected[j++]}\n`;
  }
  return text;
}

function unequal(how: string, actual: string, expected: string): string {
  if (actual === expected) return `Values have same structure but are not reference-equal:\n\n${actual}\n`;
  const both = actual + expected;
  const isShort = !both.includes("\n") && both.replaceAll("'", "").length <= 12;
  if (isShort) return `Expected values to be ${how}:\n\n${actual} !== ${expected}\n`;
  return `Expected values to be ${how}:\n+ actual - expected\n\n${difference(actual.split("\n"), expected.split("\n"))}`;
}

function explain(failure: Failure): string {
  const [actual, expected] = [show(failure.actual), show(failure.expected)];
  const gap = actual.length > 5 ? "\n\n" : " ";
  switch (failure.operator) {
    case "strictEqual":
      return unequal("strictly equal", actual, expected);
    case "deepStrictEqual":
    case "partialDeepStrictEqual":
      return unequal("strictly deep-equal", actual, expected);
    case "deepEqual":
      return `Expected values to be loosely deep-equal:\n\n${actual}\n\nshould loosely deep-equal\n\n${expected}`;
    case "notStrictEqual":
      return `Expected "actual" to be strictly unequal to:${gap}${actual}`;
    case "notDeepStrictEqual":
      return `Expected "actual" not to be strictly deep-equal to:${gap}${actual}${actual.includes("\n") ? "\n" : ""}`;
    case "notDeepEqual":
      return `Expected "actual" not to be loosely deep-equal to:\n\n${actual}`;
  }
  return `${actual} ${failure.operator} ${expected}`;
}

export class AssertionError extends Error {
  constructor(failure: Failure) {
    super(failure.message ?? explain(failure));
    const { message, actual, expected, operator } = failure;
    Object.assign(this, { generatedMessage: !message, code: "ERR_ASSERTION", actual, expected, operator });
  }

  override toString(): string {
    return `${this.name} [ERR_ASSERTION]: ${this.message}`;
  }
}
AssertionError.prototype.name = "AssertionError";
