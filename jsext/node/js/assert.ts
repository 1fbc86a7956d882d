import { AssertionError, type Failure } from "./assertion-error.ts";
import type { Loose } from "./callable.ts";
import { deepEqual } from "./equality.ts";
import { checkFunction, coded, lacking, wrongType } from "./errors.ts";
import { inspect } from "./inspect.ts";

type Message = string | Error | undefined;

/** Throws the caller's error or message if there is one, and else the failure's own. */
function raise(message: Message, failure: Failure): never {
  if (message instanceof Error) throw message;
  const error = new AssertionError({ ...failure, message: message ?? failure.message });
  throw Object.assign(error, { generatedMessage: message === undefined });
}

function comparison(operator: string, holds: (actual: Loose, expected: Loose) => boolean) {
  return (...args: [actual: unknown, expected: unknown, message?: Message]): void => {
    const [actual, expected, message] = args;
    if (args.length < 2)
      throw coded(TypeError, "ERR_MISSING_ARGS", 'The "actual" and "expected" arguments must be specified');
    if (!holds(actual, expected)) raise(message, { actual, expected, operator });
  };
}

function matching(operator: string, wanted: boolean) {
  return (actual: string, expected: RegExp, message?: Message): void => {
    if (!(expected instanceof RegExp)) throw wrongType("regexp", "an instance of RegExp", expected);
    if (typeof actual === "string" && expected.test(actual) === wanted) return;
    const fault = wanted ? "did not match" : "was expected to not match";
    const told = `The input ${fault} the regular expression ${expected}. Input:\n\n${inspect(actual)}\n`;
    raise(message, { actual, expected, operator, message: told });
  };
}

/** Says how an error differs from a class, pattern, validator or object of properties, or gives "" if it does not. */
function mismatch(error: Loose, expected: Loose): string {
  if (expected instanceof RegExp) {
    if (expected.test(String(error))) return "";
    return `The input did not match the regular expression ${expected}. Input:\n\n${inspect(String(error))}\n`;
  }
  if (typeof expected === "function") {
    if (expected.prototype && error instanceof expected) return "";
    if (expected === Error || expected.prototype instanceof Error) {
      const names = `"${expected.name}". Received "${error?.constructor?.name}"`;
      return `The error is expected to be an instance of ${names}\n\nError message:\n\n${error?.message}`;
    }
    const verdict = expected.call({}, error);
    if (verdict === true) return "";
    return `The validation function is expected to return "true". Received ${inspect(verdict)}\n\nCaught error:\n\n${error}`;
  }
  const keys = [...Object.keys(expected), ...(expected instanceof Error ? ["name", "message"] : [])];
  const fits = (found: unknown, wanted: unknown) =>
    (wanted instanceof RegExp && typeof found === "string" && wanted.test(found)) || deepEqual(found, wanted, "strict");
  const key = keys.find((each) => !(each in Object(error)) || !fits(error[each], expected[each]));
  if (key === undefined) return "";
  return `Expected the error's ${key} to be ${inspect(expected[key])}, but it is ${inspect(error?.[key])}`;
}

type Caught = { error: Loose } | undefined;
type Expectation = [expected?: Loose, message?: Message];

function judge(operator: string, caught: Caught, args: Expectation): void {
  const [expected, message] = typeof args[0] === "string" ? [undefined, args[0]] : args;
  const noun = /throw/i.test(operator) ? "exception" : "rejection";
  const failure = { actual: caught?.error, expected, operator };
  const detail = message ? `: ${message}` : ".";
  if (operator.startsWith("doesNot")) {
    if (!caught) return;
    if (expected && mismatch(caught.error, expected)) throw caught.error;
    raise(`Got unwanted ${noun}${detail}\nActual message: "${caught.error?.message}"`, failure);
  }
  if (!caught) raise(`Missing expected ${noun}${expected?.name ? ` (${expected.name})` : ""}${detail}`, failure);
  const fault = expected && mismatch(caught.error, expected);
  if (fault) raise(message, { ...failure, message: fault });
}

function thrown(act: () => unknown): Caught {
  checkFunction("fn", act);
  try {
    act();
  } catch (error) {
    return { error };
  }
}

async function rejected(act: Loose): Promise<Caught> {
  const promise = typeof act === "function" ? act() : act;
  if (typeof promise?.then !== "function") {
    if (promise === act) throw wrongType("promiseFn", "of type function or an instance of Promise", act);
    throw coded(
      TypeError,
      "ERR_INVALID_RETURN_VALUE",
      'Expected a Promise to be returned from the "promiseFn" function',
    );
  }
  try {
    await promise;
  } catch (error) {
    return { error };
  }
}

function ok(actual: unknown, message?: Message): void {
  if (actual) return;
  raise(message, { actual, expected: true, operator: "==", message: "The expression evaluated to a falsy value" });
}

// biome-ignore lint/suspicious/noDoubleEquals: it is what the loose assertions mean
const looselyEqual = (a: unknown, b: unknown): boolean => a == b || Object.is(a, b);

const common = {
  AssertionError,
  CallTracker: lacking("node:assert.CallTracker"),
  ok,
  strictEqual: comparison("strictEqual", Object.is),
  notStrictEqual: comparison("notStrictEqual", (a, b) => !Object.is(a, b)),
  deepStrictEqual: comparison("deepStrictEqual", (a, b) => deepEqual(a, b, "strict")),
  notDeepStrictEqual: comparison("notDeepStrictEqual", (a, b) => !deepEqual(a, b, "strict")),
  partialDeepStrictEqual: comparison("partialDeepStrictEqual", (a, b) => deepEqual(a, b, "partial")),
  match: matching("match", true),
  doesNotMatch: matching("doesNotMatch", false),
  throws: (act: () => unknown, ...args: Expectation) => judge("throws", thrown(act), args),
  doesNotThrow: (act: () => unknown, ...args: Expectation) => judge("doesNotThrow", thrown(act), args),
  rejects: async (act: unknown, ...args: Expectation) => judge("rejects", await rejected(act), args),
  doesNotReject: async (act: unknown, ...args: Expectation) => judge("doesNotReject", await rejected(act), args),
  fail: (message?: Message): never => raise(message, { operator: "fail", message: "Failed" }),
  ifError(actual: Loose): void {
    if (actual == null) return;
    const message = `ifError got unwanted exception: ${actual.message ?? inspect(actual)}`;
    raise(message, { actual, expected: null, operator: "ifError" });
  },
};

export const strict = Object.assign((value: unknown, message?: Message) => ok(value, message), common, {
  equal: common.strictEqual,
  notEqual: common.notStrictEqual,
  deepEqual: common.deepStrictEqual,
  notDeepEqual: common.notDeepStrictEqual,
});
Object.assign(strict, { strict });

export default Object.assign(ok, common, {
  strict,
  equal: comparison("==", looselyEqual),
  notEqual: comparison("!=", (a, b) => !looselyEqual(a, b)),
  deepEqual: comparison("deepEqual", (a, b) => deepEqual(a, b, "loose")),
  notDeepEqual: comparison("notDeepEqual", (a, b) => !deepEqual(a, b, "loose")),
});
