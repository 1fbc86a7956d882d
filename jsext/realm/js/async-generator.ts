// goja has no async generators, so esbuild makes each an ordinary one that yields what it awaits in a wrapper.

/** The flag says that the wait is for a result of the iterator of a yield*. */
type Awaiting = new () => { 0: unknown; 1?: boolean };
type Verb = "next" | "throw" | "return";

/** Runs such a generator. It stands in for esbuild's own helper, which makes five promises for each step. */
export function __runAsyncGenerator(Wrapper: Awaiting, generator: Generator): AsyncIterableIterator<unknown> {
  let unanswered = 0;
  let latest: Promise<IteratorResult<unknown>>;

  async function answer(verb: Verb, given: unknown, earlier?: Promise<unknown>): Promise<IteratorResult<unknown>> {
    if (earlier) await earlier.catch(() => {});
    try {
      for (;;) {
        const { value, done } = generator[verb](given);
        const awaiting = value instanceof Wrapper;
        try {
          given = await (awaiting ? value[0] : value);
        } catch (error) {
          verb = "throw";
          given = error;
          continue;
        }
        if (!awaiting) return { value: given, done };
        // A generator that is left early goes on after an await in its finally block. Only a yield* passes the return on.
        if (verb !== "return" || !value[1]) verb = "next";
      }
    } finally {
      unanswered--;
    }
  }

  const ask = (verb: Verb) => (given?: unknown) => {
    latest = answer(verb, given, unanswered++ > 0 ? latest : undefined);
    return latest;
  };
  const iterator = {
    next: ask("next"),
    throw: ask("throw"),
    return: ask("return"),
    [Symbol.asyncIterator]: () => iterator,
  };
  return iterator;
}
