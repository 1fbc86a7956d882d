// What node:fs does, each operation once. fs.ts and fs-promises.ts give them their three forms.

import { Buffer } from "./buffer.ts";
import { aborted, coded, inRange, wrongType } from "./errors.ts";
import {
  hasCode,
  type Mode,
  openFlags,
  type PathLike,
  type Steps,
  toBytes,
  toDescriptor,
  toFlags,
  toMode,
  toOptions,
  toPath,
} from "./fs-calls.ts";
import { Dir } from "./fs-dir.ts";
import { Stats, statIfPresent, TYPES, widened } from "./fs-stats.ts";
import { type CopyOptions, copy, list, makeAll } from "./fs-tree.ts";
import paths from "./path.ts";

type File = PathLike | number;
export type Data = string | ArrayBufferView;
type Encoded = { encoding?: string | null };
export type FileOptions = Encoded & { flag?: string | number; mode?: Mode; flush?: boolean; signal?: AbortSignal };
type StatOptions = { throwIfNoEntry?: boolean; bigint?: boolean };
type Span = { offset?: number | null; length?: number | null; position?: number | bigint | null };
type Time = number | string | Date;

export const constants: Record<string, number> = { ...openFlags, ...TYPES, F_OK: 0, R_OK: 4, W_OK: 2, X_OK: 1 };
Object.assign(constants, { COPYFILE_EXCL: 1, COPYFILE_FICLONE: 2, COPYFILE_FICLONE_FORCE: 4 });
["OTH", "GRP", "USR"].forEach((who, i) => {
  for (const [right, bits] of Object.entries({ R: 4, W: 2, X: 1 })) constants[`S_I${right}${who}`] = bits << (3 * i);
  constants[`S_IRWX${who[0]}`] = 7 << (3 * i);
});

/** Fails as a call does, so that a callback gets the error. */
function* heed(signal: AbortSignal | undefined): Steps<void> {
  if (signal?.aborted) yield ["await", Promise.reject(aborted(signal))];
}

function* writeWhole(file: File, data: Data, options: FileOptions, defaultFlag: string): Steps<void> {
  const bytes = toBytes(data, options.encoding); // first, so that bad data truncates nothing
  if (options.signal) yield* heed(options.signal);
  if (typeof file === "number") {
    yield ["write", toDescriptor(file), bytes, -1];
    if (options.flush) yield ["fsync", file];
  } else {
    const flags = toFlags(options.flag ?? defaultFlag);
    yield ["writeFile", toPath(file), flags, toMode(options.mode ?? 0o666), bytes, Boolean(options.flush)];
  }
}

/** Picks the bytes and the file position that (offset, length, position) or an object of them mean. */
function span(buffer: ArrayBufferView, args: unknown[]): [Uint8Array, number] {
  const [first, length, position] = args;
  const given = (typeof first === "object" && first !== null ? first : { offset: first, length, position }) as Span;
  const bytes = toBytes(buffer);
  const start = inRange("offset", given.offset ?? 0, bytes.length);
  const count = inRange("length", given.length ?? bytes.length - start, bytes.length - start);
  return [bytes.subarray(start, start + count), Number(given.position ?? -1)];
}

function toStats(fields: number[] | undefined, options?: StatOptions): Stats | undefined {
  return fields && (options?.bigint ? widened(new Stats(fields)) : new Stats(fields));
}

function encodeName(name: string, options?: Encoded | string | null): string | Buffer {
  const { encoding } = toOptions(options);
  if (!encoding) return name;
  return encoding === "buffer" ? Buffer.from(name) : Buffer.from(name).toString(encoding);
}

function toMillis(time: Time): number {
  const millis = time instanceof Date ? time.getTime() : Number(time) * 1000;
  if (!Number.isFinite(millis)) throw wrongType("time", "an instance of Date or a time in seconds", time);
  return millis;
}

function toWhole(name: string, value: number): number {
  if (!Number.isInteger(value)) throw wrongType(name, "an integer", value);
  return value;
}

const toOwner = (id: number): number => toWhole("id", id);
const toSize = (size = 0): number => Math.max(toWhole("len", size), 0);

/** Makes an operation of one call, whose operands these functions check. */
function single(name: string, ...checks: ((value: never) => unknown)[]) {
  return function* (...args: unknown[]): Steps<void> {
    yield [name, ...checks.map((check, i) => check(args[i] as never))];
  };
}

export const operations = {
  access: single("access", toPath, (mode?: number) => inRange("mode", mode ?? 0, 7)),
  chmod: single("chmod", toPath, toMode),
  chown: single("chown", toPath, toOwner, toOwner),
  lchown: single("lchown", toPath, toOwner, toOwner),
  unlink: single("unlink", toPath),
  rename: single("rename", toPath, toPath),
  link: single("link", toPath, toPath),
  symlink: single("symlink", toPath, toPath),
  utimes: single("utimes", toPath, toMillis, toMillis),
  lutimes: single("lutimes", toPath, toMillis, toMillis),
  copyFile: single("copyFile", toPath, toPath, (mode = 0) => (mode & constants.COPYFILE_EXCL) !== 0),
  close: single("close", toDescriptor),
  fsync: single("fsync", toDescriptor),
  fdatasync: single("fsync", toDescriptor),
  fchmod: single("fchmod", toDescriptor, toMode),
  fchown: single("fchown", toDescriptor, toOwner, toOwner),
  futimes: single("futimes", toDescriptor, toMillis, toMillis),
  ftruncate: single("ftruncate", toDescriptor, toSize),
  cp: (from: PathLike, to: PathLike, options?: CopyOptions) => copy(toPath(from), toPath(to), options ?? {}),
  writeFile: (file: File, data: Data, options?: FileOptions | string | null) =>
    writeWhole(file, data, toOptions(options), "w"),
  appendFile: (file: File, data: Data, options?: FileOptions | string | null) =>
    writeWhole(file, data, toOptions(options), "a"),

  *open(path: PathLike, flags?: string | number | null, mode?: Mode | null): Steps<number> {
    return yield ["open", toPath(path), toFlags(flags ?? "r"), toMode(mode ?? 0o666)];
  },
  *readFile(file: File, options?: FileOptions | string | null): Steps<string | Buffer> {
    const { encoding, flag = "r", signal } = toOptions(options);
    if (signal) yield* heed(signal);
    const bytes: ArrayBuffer = yield typeof file === "number"
      ? ["readAll", file]
      : ["readFile", toPath(file), toFlags(flag)];
    if (signal) yield* heed(signal);
    return encoding ? Buffer.from(bytes).toString(encoding) : Buffer.from(bytes);
  },
  *read(fd: number, buffer: ArrayBufferView, ...rest: unknown[]): Steps<number> {
    return yield ["read", toDescriptor(fd), ...span(buffer, rest)];
  },
  *write(fd: number, data: Data, ...rest: unknown[]): Steps<number> {
    if (typeof data !== "string") return yield ["write", toDescriptor(fd), ...span(data, rest)];
    return yield [
      "write",
      toDescriptor(fd),
      toBytes(data, rest[1] as string),
      typeof rest[0] === "number" ? rest[0] : -1,
    ];
  },
  *readv(fd: number, buffers: ArrayBufferView[], position?: number | null): Steps<number> {
    let total = 0;
    for (const buffer of buffers) {
      const count = yield ["read", toDescriptor(fd), toBytes(buffer), position == null ? -1 : position + total];
      total += count;
      if (count < buffer.byteLength) break;
    }
    return total;
  },
  *writev(fd: number, buffers: ArrayBufferView[], position?: number | null): Steps<number> {
    return yield ["write", toDescriptor(fd), Buffer.concat(buffers.map((buffer) => toBytes(buffer))), position ?? -1];
  },
  *stat(path: PathLike, options?: StatOptions): Steps<Stats | undefined> {
    return toStats(yield ["stat", toPath(path), true, options?.throwIfNoEntry === false], options);
  },
  *lstat(path: PathLike, options?: StatOptions): Steps<Stats | undefined> {
    return toStats(yield ["stat", toPath(path), false, options?.throwIfNoEntry === false], options);
  },
  *fstat(fd: number, options?: StatOptions): Steps<Stats | undefined> {
    return toStats(yield ["fstat", toDescriptor(fd)], options);
  },
  *statfs(path: PathLike, options?: StatOptions): Steps<object> {
    const fields: number[] = yield ["statfs", toPath(path)];
    const [type, bsize, blocks, bfree, bavail, files, ffree] = options?.bigint ? fields.map(BigInt) : fields;
    return { type, bsize, blocks, bfree, bavail, files, ffree };
  },
  *truncate(file: PathLike, size?: number): Steps<void> {
    const length = toSize(size);
    const fd = yield ["open", toPath(file), openFlags.O_RDWR, 0];
    try {
      yield ["ftruncate", fd, length];
    } finally {
      yield ["close", fd];
    }
  },
  *readlink(path: PathLike, options?: Encoded | string): Steps<string | Buffer> {
    return encodeName(yield ["readlink", toPath(path)], options);
  },
  *realpath(path: PathLike, options?: Encoded | string): Steps<string | Buffer> {
    return encodeName(yield ["realpath", paths.resolve(toPath(path)), "lstat"], options);
  },
  *readdir(
    path: PathLike,
    options?: (Encoded & { withFileTypes?: boolean; recursive?: boolean }) | string,
  ): Steps<unknown[]> {
    const { withFileTypes, recursive } = toOptions(options);
    const root = toPath(path);
    const entries = yield* list(root, Boolean(recursive));
    if (withFileTypes) return entries;
    return entries.map(({ name, parentPath }) =>
      encodeName(parentPath === root ? name : paths.join(paths.relative(root, parentPath), name), options),
    );
  },
  *opendir(path: PathLike, options?: { recursive?: boolean }): Steps<Dir> {
    return new Dir(toPath(path), yield* list(toPath(path), Boolean(options?.recursive), "opendir"));
  },
  *mkdir(path: PathLike, options?: Mode | { recursive?: boolean; mode?: Mode } | null): Steps<string | undefined> {
    const { recursive = false, mode } = typeof options === "object" ? (options ?? {}) : { mode: options };
    if (recursive) return yield* makeAll(toPath(path), toMode(mode ?? 0o777));
    return yield ["mkdir", toPath(path), toMode(mode ?? 0o777)];
  },
  *mkdtemp(prefix: PathLike, options?: Encoded | string): Steps<string | Buffer> {
    for (let attempt = 1; ; attempt++) {
      const dir = toPath(prefix) + Math.random().toString(36).slice(2, 8).padEnd(6, "0");
      try {
        yield ["mkdir", dir, 0o700];
        return encodeName(dir, options);
      } catch (error) {
        if (!hasCode(error, "EEXIST") || attempt === 100) throw error;
      }
    }
  },
  *rm(path: PathLike, options?: { recursive?: boolean; force?: boolean }): Steps<void> {
    const target = toPath(path);
    const stats = toStats(yield ["stat", target, false, Boolean(options?.force)]);
    if (!stats) return;
    if (!stats.isDirectory()) yield ["unlink", target];
    else if (options?.recursive) yield ["removeAll", target];
    else throw coded(Error, "ERR_FS_EISDIR", `Path is a directory: rm returned EISDIR (is a directory) ${target}`);
  },
  *rmdir(path: PathLike, options?: { recursive?: boolean }): Steps<void> {
    const dir = toPath(path);
    const whole = options?.recursive && (yield* statIfPresent(dir, false))?.isDirectory();
    yield [whole ? "removeAll" : "rmdir", dir];
  },
};

/** realpath as the system does it: ".." follows links. */
export function* systemRealpath(path: PathLike, options?: Encoded | string): Steps<string | Buffer> {
  return encodeName(yield ["realpath", toPath(path), "realpath"], options);
}

export type Operation = (...args: never[]) => Steps<unknown>;
