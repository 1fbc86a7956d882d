import type { Steps } from "./fs-calls.ts";

export const TYPES = {
  S_IFMT: 0o170000,
  S_IFREG: 0o100000,
  S_IFDIR: 0o040000,
  S_IFCHR: 0o020000,
  S_IFBLK: 0o060000,
  S_IFIFO: 0o010000,
  S_IFLNK: 0o120000,
  S_IFSOCK: 0o140000,
};

class Typed {
  #type: number;

  constructor(mode: number) {
    this.#type = mode & TYPES.S_IFMT;
  }

  isFile(): boolean {
    return this.#type === TYPES.S_IFREG;
  }
  isDirectory(): boolean {
    return this.#type === TYPES.S_IFDIR;
  }
  isSymbolicLink(): boolean {
    return this.#type === TYPES.S_IFLNK;
  }
  isFIFO(): boolean {
    return this.#type === TYPES.S_IFIFO;
  }
  isSocket(): boolean {
    return this.#type === TYPES.S_IFSOCK;
  }
  isCharacterDevice(): boolean {
    return this.#type === TYPES.S_IFCHR;
  }
  isBlockDevice(): boolean {
    return this.#type === TYPES.S_IFBLK;
  }
}

export class Dirent extends Typed {
  name: string;
  parentPath: string;

  constructor(name: string, type: number, parentPath: string) {
    super(type);
    this.name = name;
    this.parentPath = parentPath;
  }

  get path(): string {
    return this.parentPath;
  }
}

export class Stats extends Typed {
  dev: number;
  mode: number;
  nlink: number;
  uid: number;
  gid: number;
  rdev: number;
  blksize: number;
  ino: number;
  size: number;
  blocks: number;
  atimeMs: number;
  mtimeMs: number;
  ctimeMs: number;
  /** The change time, as Node gives where the system call has no birth time. */
  birthtimeMs: number;

  constructor(fields: number[]) {
    super(fields[1]);
    [this.dev, this.mode, this.nlink, this.uid, this.gid, this.rdev, this.blksize, this.ino] = fields;
    [this.size, this.blocks, this.atimeMs, this.mtimeMs, this.ctimeMs] = fields.slice(8);
    this.birthtimeMs = this.ctimeMs;
  }

  get atime(): Date {
    return new Date(Math.round(Number(this.atimeMs)));
  }
  get mtime(): Date {
    return new Date(Math.round(Number(this.mtimeMs)));
  }
  get ctime(): Date {
    return new Date(Math.round(Number(this.ctimeMs)));
  }
  get birthtime(): Date {
    return this.ctime;
  }
}

/** Gives stats the form that the bigint option asks for. Times are exact to about a microsecond. */
export function widened(stats: Stats): Stats {
  const fields = stats as unknown as Record<string, number | bigint>;
  for (const [name, value] of Object.entries(stats)) {
    fields[name] = BigInt(Math.floor(value));
    if (name.endsWith("Ms")) fields[name.replace("Ms", "Ns")] = BigInt(Math.floor(value * 1e3)) * BigInt(1000);
  }
  return stats;
}

export function* stat(path: string, follow: boolean): Steps<Stats> {
  return new Stats(yield ["stat", path, follow, false]);
}

export function* statIfPresent(path: string, follow: boolean): Steps<Stats | undefined> {
  const fields = yield ["stat", path, follow, true];
  return fields && new Stats(fields);
}
