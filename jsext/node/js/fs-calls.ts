import { Buffer } from "./buffer.ts";
import { coded, wrongType } from "./errors.ts";

type OpenFlag = `O_${"RDONLY" | "WRONLY" | "RDWR" | "CREAT" | "EXCL" | "TRUNC" | "APPEND" | "SYNC"}`;

/** A position of -1 means the file's own offset. */
declare const native: {
  constants: Record<OpenFlag, number>;
  access(path: string, mode: number): void;
  chmod(path: string, mode: number): void;
  mkdir(path: string, mode: number): void;
  rmdir(path: string): void;
  unlink(path: string): void;
  rename(from: string, to: string): void;
  link(from: string, to: string): void;
  symlink(target: string, path: string): void;
  stat(path: string, follow: boolean, optional: boolean): number[] | undefined;
  readdir(path: string): [name: string, type: number][];
  readlink(path: string): string;
  realpath(path: string): string;
  utimes(path: string, accessedMillis: number, modifiedMillis: number): void;
  copyFile(from: string, to: string, exclusive: boolean): void;
  open(path: string, flags: number, mode: number): number;
  close(fd: number): void;
  read(fd: number, into: Uint8Array, position: number): number;
  readAll(fd: number): ArrayBuffer;
  write(fd: number, data: Uint8Array, position: number): number;
  fstat(fd: number): number[];
  fsync(fd: number): void;
  fchmod(fd: number, mode: number): void;
  ftruncate(fd: number, size: number): void;
};

/** The system calls under node:fs. They take what the functions below return. */
export const system = native;

export type PathLike = string | Uint8Array | { protocol: string; pathname: string };
export type Mode = number | string;

export function toPath(path: PathLike): string {
  let text: string;
  if (typeof path === "string") text = path;
  else if (path instanceof Uint8Array) text = Buffer.from(path).toString();
  else if (path?.protocol === "file:") text = decodeURIComponent(path.pathname);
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
