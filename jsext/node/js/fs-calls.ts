import { Buffer } from "./buffer.ts";
import { working } from "./cwd.ts";
import { coded, wrongType } from "./errors.ts";
import { type FileURL, pathOfURL } from "./file-url.ts";

type OpenFlag = `O_${"RDONLY" | "WRONLY" | "RDWR" | "CREAT" | "EXCL" | "TRUNC" | "APPEND" | "SYNC"}`;

/** One of the calls that Go's diskCalls lists, with its operands, or "await" with a value that may be a promise. */
type Call = [name: string, ...operands: unknown[]];

/** An operation as the calls that it makes, so that it is written once for the blocking and the other forms. */
// biome-ignore lint/suspicious/noExplicitAny: each call has a result of its own
export type Steps<Result> = Generator<Call, Result, any>;

declare const native: {
  constants: Record<OpenFlag, number>;
  now(cwd: string, call: Call): unknown;
  later(cwd: string, call: Call): Promise<unknown>;
  /** Returns an open file in the form that a child process can be given. */
  lend(fd: number): object;
};

export const { constants: openFlags, lend } = native;

function plain(value: unknown): unknown {
  if (!(value instanceof Promise)) return value;
  throw coded(TypeError, "ERR_INVALID_RETURN_VALUE", "A blocking call cannot wait for a promise");
}

export function runNow<Result>(steps: Steps<Result>): Result {
  let step = steps.next();
  while (!step.done) {
    let result: unknown;
    try {
      result = step.value[0] === "await" ? plain(step.value[1]) : native.now(working.folder, step.value);
    } catch (error) {
      step = steps.throw(error);
      continue;
    }
    step = steps.next(result);
  }
  return step.value;
}

/** Makes the calls off the loop. A bad argument throws at once. */
export function runLater<Result>(steps: Steps<Result>): Promise<Result> {
  const { folder } = working;
  const first = steps.next();
  return new Promise((resolve, reject) => {
    const take = (step: IteratorResult<Call, Result>): void => {
      if (step.done) resolve(step.value);
      else if (step.value[0] === "await") Promise.resolve(step.value[1]).then(proceed, recover).catch(reject);
      else native.later(folder, step.value).then(proceed, recover).catch(reject);
    };
    const proceed = (result: unknown) => take(steps.next(result));
    const recover = (error: unknown) => take(steps.throw(error));
    take(first);
  });
}

export type PathLike = string | Uint8Array | FileURL;
export type Mode = number | string;

export function toPath(path: PathLike): string {
  let text: string;
  if (typeof path === "string") text = path;
  else if (path instanceof Uint8Array) text = Buffer.from(path).toString();
  else if (typeof path?.protocol === "string") text = pathOfURL(path);
  else throw wrongType("path", "of type string or an instance of Buffer or URL", path);
  if (text.includes("\0")) throw invalid("path", "must be a string, Uint8Array, or URL without null bytes");
  return text;
}

export function toDescriptor(fd: number): number {
  if (!Number.isInteger(fd)) throw wrongType("fd", "of type number", fd);
  return fd;
}

export function toMode(mode: Mode): number {
  if (typeof mode === "string" && /^[0-7]+$/.test(mode)) return Number.parseInt(mode, 8);
  if (typeof mode === "number" && Number.isInteger(mode) && mode >= 0) return mode;
  throw invalid("mode", "must be a 32-bit unsigned integer or an octal string");
}

export function toFlags(flags: string | number): number {
  if (typeof flags === "number") return flags;
  const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_SYNC } = native.constants;
  const kind = flags.replace("+", "");
  if (!["r", "rs", "sr", "w", "wx", "xw", "a", "ax", "xa", "as", "sa"].includes(kind)) {
    throw invalid("flags", `is invalid. Received '${flags}'`);
  }
  const when = (letter: string, bits: number) => (flags.includes(letter) ? bits : 0);
  const access = when("+", O_RDWR) || (kind.includes("r") ? O_RDONLY : O_WRONLY);
  return access | when("w", O_CREAT | O_TRUNC) | when("a", O_CREAT | O_APPEND) | when("x", O_EXCL) | when("s", O_SYNC);
}

export function toBytes(data: string | ArrayBufferView, encoding?: string | null): Uint8Array {
  if (typeof data === "string") return Buffer.from(data, encoding);
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  throw wrongType("data", "of type string or an instance of Buffer, TypedArray, or DataView", data);
}

/** Reads an options argument, where a bare string is the encoding. */
export function toOptions<T extends { encoding?: string | null }>(options?: T | string | null): T {
  const given = (typeof options === "string" ? { encoding: options } : (options ?? {})) as T;
  if (given.encoding && given.encoding !== "buffer" && !Buffer.isEncoding(given.encoding)) {
    throw invalid("encoding", `is invalid encoding. Received '${given.encoding}'`);
  }
  return given;
}

export function hasCode(error: unknown, code: string): boolean {
  return (error as { code?: string }).code === code;
}

function invalid(name: string, fault: string): Error {
  return coded(TypeError, "ERR_INVALID_ARG_VALUE", `The argument '${name}' ${fault}`);
}
