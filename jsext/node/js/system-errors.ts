// The errors that files, processes and sockets share.

import { coded, throwLater } from "./errors.ts";

export type SystemError = Error & { code?: string; errno?: number; syscall?: string };

/** Words a failed call as Node does outside node:fs: "connect ECONNREFUSED 127.0.0.1:80". */
export function reworded(cause: unknown, syscall: string, subject = "", fields: object = {}): SystemError {
  const { code, errno } = cause as SystemError;
  if (errno === undefined) return cause as SystemError;
  return Object.assign(new Error(`${syscall} ${code} ${subject}`.trimEnd()), { errno, code, syscall }, fields);
}

/** Gives a promise's outcome to a callback of Node's kind. What the callback throws is uncaught, as in Node. */
export function callBack<T>(promise: Promise<T>, callback: (error: Error | null, result?: T) => void): void {
  promise
    .then((result) => (result === undefined ? callback(null) : callback(null, result)), callback)
    .catch(throwLater);
}

export function signalNumber(signals: Record<string, number>, signal: string | number): number {
  const number = typeof signal === "string" ? signals[signal.toUpperCase()] : signal;
  if (Number.isInteger(number) && number >= 0 && number <= 64) return number;
  throw coded(TypeError, "ERR_UNKNOWN_SIGNAL", `Unknown signal: ${signal}`);
}
