/** Makes an error with one of Node's codes. */
export function coded(kind: ErrorConstructor, code: string, message: string): Error {
  return Object.assign(new kind(message), { code });
}

export function wrongType(name: string, expected: string, value: unknown): Error {
  const received = value == null ? value : `type ${typeof value}`;
  return coded(TypeError, "ERR_INVALID_ARG_TYPE", `The "${name}" argument must be ${expected}. Received ${received}`);
}

/** Returns value if it is a whole number from 0 to max, and throws otherwise. */
export function inRange(name: string, value: number, max: number): number {
  if (typeof value !== "number") throw wrongType(name, "of type number", value);
  if (Number.isInteger(value) && value >= 0 && value <= max) return value;
  throw outOfRange(name, 0, max, value);
}

export function outOfRange(name: string, min: number | bigint, max: number | bigint, value: unknown): Error {
  const message = `The value of "${name}" is out of range. It must be >= ${min} and <= ${max}. Received ${value}`;
  return coded(RangeError, "ERR_OUT_OF_RANGE", message);
}

/** Reports an error as uncaught, without disturbing the caller. */
export function throwLater(error: unknown): void {
  setImmediate(() => {
    throw error;
  });
}

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== "function") throw wrongType(name, "of type function", value);
}

export function invalidValue(name: string, value: unknown): Error {
  return coded(TypeError, "ERR_INVALID_ARG_VALUE", `The argument '${name}' is invalid. Received ${String(value)}`);
}

/** The error with which Node's own functions answer an abort. */
export function aborted(signal?: { reason?: unknown }): Error {
  const error = new Error("The operation was aborted", signal && { cause: signal.reason });
  return Object.assign(error, { code: "ABORT_ERR", name: "AbortError" });
}

/** Calls act with that error when signal aborts, or now if it has. Returns what stops the watch. */
export function whenAborted(signal: AbortSignal | undefined, act: (error: Error) => void): () => void {
  if (signal === undefined) return () => {};
  if (typeof signal?.aborted !== "boolean") throw wrongType("signal", "an instance of AbortSignal", signal);
  const listener = () => act(aborted(signal));
  if (signal.aborted) listener();
  else signal.addEventListener("abort", listener, { once: true });
  return () => signal.removeEventListener("abort", listener);
}

/** Stands in for a function or class of an exact module, whose unknown members would be undefined. */
export function lacking(name: string): () => never {
  return function refuse() {
    throw new Error(`${name} is not supported by primed`);
  };
}
