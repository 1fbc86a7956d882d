import { Buffer } from "./buffer.ts";
import { coded, inRange, wrongType } from "./errors.ts";
import {
  hasCode,
  type Mode,
  type PathLike,
  system,
  toBytes,
  toDescriptor,
  toFlags,
  toMode,
  toOptions,
  toPath,
} from "./fs-calls.ts";
import { Dirent, Stats, stat, statIfPresent, TYPES } from "./fs-stats.ts";
import { type CopyOptions, copy, list, makeAll, removeAll } from "./fs-tree.ts";
import paths from "./path.ts";

type File = PathLike | number;
type Data = string | ArrayBufferView;
type Encoded = { encoding?: string | null };
type FileOptions = Encoded & { flag?: string | number; mode?: Mode; flush?: boolean };
type StatOptions = { throwIfNoEntry?: boolean; bigint?: boolean };
type Position = number | bigint | null;
type Span = { offset?: number | null; length?: number | null; position?: Position };
type Time = number | string | Date;

const constants: Record<string, number> = { ...system.constants, ...TYPES, F_OK: 0, R_OK: 4, W_OK: 2, X_OK: 1 };
Object.assign(constants, { COPYFILE_EXCL: 1, COPYFILE_FICLONE: 2 });
["OTH", "GRP", "USR"].forEach((who, i) => {
  for (const [right, bits] of Object.entries({ R: 4, W: 2, X: 1 })) constants[`S_I${right}${who}`] = bits << (3 * i);
  constants[`S_IRWX${who[0]}`] = 7 << (3 * i);
});

function openSync(path: PathLike, flags?: string | number | null, mode?: Mode | null): number {
  return system.open(toPath(path), toFlags(flags ?? "r"), toMode(mode ?? 0o666));
}

function withFile<T>(file: File, flags: string | number, mode: Mode | undefined, use: (fd: number) => T): T {
  if (typeof file === "number") return use(file);
  const fd = openSync(file, flags, mode);
  try {
    return use(fd);
  } finally {
    system.close(fd);
  }
}

function readFileSync(file: File, options?: FileOptions | string | null): string | Buffer {
  const { encoding, flag = "r" } = toOptions(options);
  const content = Buffer.from(withFile(file, flag, undefined, system.readAll));
  return encoding ? content.toString(encoding) : content;
}

function writeWhole(file: File, data: Data, options: FileOptions, defaultFlag: string): void {
  const bytes = toBytes(data, options.encoding); // first, so that bad data truncates nothing
  withFile(file, options.flag ?? defaultFlag, options.mode, (fd) => {
    system.write(fd, bytes, -1);
    if (options.flush) system.fsync(fd);
  });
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

function writeSync(fd: number, data: Data, ...rest: unknown[]): number {
  if (typeof data !== "string") return system.write(toDescriptor(fd), ...span(data, rest));
  return system.write(toDescriptor(fd), toBytes(data, rest[1] as string), typeof rest[0] === "number" ? rest[0] : -1);
}

function statWith(path: PathLike, follow: boolean, options?: StatOptions): Stats | undefined {
  if (options?.bigint) throw new Error("the bigint option of node:fs is not supported by primed");
  return (options?.throwIfNoEntry === false ? statIfPresent : stat)(toPath(path), follow);
}

function existsSync(path: PathLike): boolean {
  try {
    return system.stat(toPath(path), true, true) !== undefined;
  } catch {
    return false;
  }
}

function encodeName(name: string, options?: Encoded | string | null): string | Buffer {
  const { encoding } = toOptions(options);
  if (!encoding) return name;
  return encoding === "buffer" ? Buffer.from(name) : Buffer.from(name).toString(encoding);
}

function readdirSync(path: PathLike, options?: (Encoded & { withFileTypes?: boolean; recursive?: boolean }) | string) {
  const { withFileTypes, recursive } = toOptions(options);
  const root = toPath(path);
  const entries = list(root, Boolean(recursive));
  if (withFileTypes) return entries;
  return entries.map(({ name, parentPath }) =>
    encodeName(parentPath === root ? name : paths.join(paths.relative(root, parentPath), name), options),
  );
}

function mkdirSync(path: PathLike, options?: Mode | { recursive?: boolean; mode?: Mode } | null): string | undefined {
  const { recursive = false, mode } = typeof options === "object" ? (options ?? {}) : { mode: options };
  if (recursive) return makeAll(toPath(path), toMode(mode ?? 0o777));
  system.mkdir(toPath(path), toMode(mode ?? 0o777));
  return undefined;
}

function mkdtempSync(prefix: PathLike, options?: Encoded | string): string | Buffer {
  for (let attempt = 1; ; attempt++) {
    const dir = toPath(prefix) + Math.random().toString(36).slice(2, 8).padEnd(6, "0");
    try {
      system.mkdir(dir, 0o700);
      return encodeName(dir, options);
    } catch (error) {
      if (!hasCode(error, "EEXIST") || attempt === 100) throw error;
    }
  }
}

function rmSync(path: PathLike, options?: { recursive?: boolean; force?: boolean }): void {
  const target = toPath(path);
  const stats = (options?.force ? statIfPresent : stat)(target, false);
  if (!stats) return;
  if (!stats.isDirectory()) system.unlink(target);
  else if (options?.recursive) removeAll(target);
  else throw coded(Error, "ERR_FS_EISDIR", `Path is a directory: rm returned EISDIR (is a directory) ${target}`);
}

function rmdirSync(path: PathLike, options?: { recursive?: boolean }): void {
  const dir = toPath(path);
  if (options?.recursive && stat(dir, false).isDirectory()) removeAll(dir);
  else system.rmdir(dir);
}

function realpathSync(path: PathLike, options?: Encoded | string): string | Buffer {
  return encodeName(system.realpath(paths.resolve(toPath(path))), options);
}
realpathSync.native = realpathSync;

function toMillis(time: Time): number {
  const millis = time instanceof Date ? time.getTime() : Number(time) * 1000;
  if (!Number.isFinite(millis)) throw wrongType("time", "an instance of Date or a time in seconds", time);
  return millis;
}

function ftruncateSync(fd: number, size = 0): void {
  system.ftruncate(toDescriptor(fd), Math.max(size, 0));
}

export default {
  constants,
  Dirent,
  Stats,
  openSync,
  readFileSync,
  writeSync,
  existsSync,
  readdirSync,
  mkdirSync,
  mkdtempSync,
  rmSync,
  rmdirSync,
  realpathSync,
  ftruncateSync,
  writeFileSync: (file: File, data: Data, options?: FileOptions | string | null): void =>
    writeWhole(file, data, toOptions(options), "w"),
  appendFileSync: (file: File, data: Data, options?: FileOptions | string | null): void =>
    writeWhole(file, data, toOptions(options), "a"),
  readSync: (fd: number, buffer: ArrayBufferView, ...rest: unknown[]): number =>
    system.read(toDescriptor(fd), ...span(buffer, rest)),
  closeSync: (fd: number): void => system.close(toDescriptor(fd)),
  fstatSync: (fd: number): Stats => new Stats(system.fstat(toDescriptor(fd))),
  fsyncSync: (fd: number): void => system.fsync(toDescriptor(fd)),
  fdatasyncSync: (fd: number): void => system.fsync(toDescriptor(fd)),
  fchmodSync: (fd: number, mode: Mode): void => system.fchmod(toDescriptor(fd), toMode(mode)),
  statSync: (path: PathLike, options?: StatOptions) => statWith(path, true, options),
  lstatSync: (path: PathLike, options?: StatOptions) => statWith(path, false, options),
  accessSync: (path: PathLike, mode = 0): void => system.access(toPath(path), mode),
  chmodSync: (path: PathLike, mode: Mode): void => system.chmod(toPath(path), toMode(mode)),
  unlinkSync: (path: PathLike): void => system.unlink(toPath(path)),
  renameSync: (from: PathLike, to: PathLike): void => system.rename(toPath(from), toPath(to)),
  linkSync: (from: PathLike, to: PathLike): void => system.link(toPath(from), toPath(to)),
  symlinkSync: (target: PathLike, path: PathLike): void => system.symlink(toPath(target), toPath(path)),
  readlinkSync: (path: PathLike, options?: Encoded | string) => encodeName(system.readlink(toPath(path)), options),
  truncateSync: (file: File, size?: number): void => withFile(file, "r+", undefined, (fd) => ftruncateSync(fd, size)),
  utimesSync: (path: PathLike, accessed: Time, modified: Time): void =>
    system.utimes(toPath(path), toMillis(accessed), toMillis(modified)),
  copyFileSync: (from: PathLike, to: PathLike, mode = 0): void =>
    system.copyFile(toPath(from), toPath(to), (mode & constants.COPYFILE_EXCL) !== 0),
  cpSync: (from: PathLike, to: PathLike, options?: CopyOptions): void => copy(toPath(from), toPath(to), options ?? {}),
};
