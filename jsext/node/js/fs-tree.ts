// The operations of node:fs that walk a tree.

import { coded } from "./errors.ts";
import { hasCode, type Steps } from "./fs-calls.ts";
import { Dirent, type Stats, stat, statIfPresent } from "./fs-stats.ts";
import path from "./path.ts";

/** Joins without normalising, which would change the meaning of ".." after a link. */
const below = (dir: string, name: string): string => (dir.endsWith("/") ? dir + name : `${dir}/${name}`);

function* makeIfAbsent(dir: string, mode: number): Steps<string | undefined> {
  try {
    yield ["mkdir", dir, mode];
    return dir;
  } catch (error) {
    if (hasCode(error, "EEXIST") && (yield* statIfPresent(dir, true))?.isDirectory()) return undefined;
    throw error;
  }
}

/** Makes a folder with its parents, and returns the first one that it made. */
export function* makeAll(dir: string, mode: number): Steps<string | undefined> {
  try {
    return yield* makeIfAbsent(dir, mode);
  } catch (error) {
    if (!hasCode(error, "ENOENT") || dir === "" || path.dirname(dir) === dir) throw error;
  }
  const first = yield* makeAll(path.dirname(dir), mode);
  const last = yield* makeIfAbsent(dir, mode);
  return first ?? last;
}

/** Lists a folder, breadth first if recursive. Links are not followed. Errors name the call. */
export function* list(root: string, recursive: boolean, call = "scandir"): Steps<Dirent[]> {
  const found: Dirent[] = [];
  const folders = [root];
  for (const dir of folders) {
    for (const pair of yield ["readdir", dir, call]) {
      const entry = new Dirent(pair[0], pair[1], dir);
      found.push(entry);
      if (recursive && entry.isDirectory()) folders.push(path.join(dir, entry.name));
    }
  }
  return found;
}

export type CopyOptions = {
  recursive?: boolean;
  force?: boolean;
  errorOnExist?: boolean;
  dereference?: boolean;
  preserveTimestamps?: boolean;
  verbatimSymlinks?: boolean;
  filter?(from: string, to: string): boolean | Promise<boolean>;
};

export function* copy(from: string, to: string, options: CopyOptions): Steps<void> {
  if (options.filter && !(yield ["await", options.filter(from, to)])) return;
  const source = yield* stat(from, Boolean(options.dereference));
  const target = yield* statIfPresent(to, Boolean(options.dereference));
  checkCopy(from, to, source, target, options);
  if (!target) yield* makeAll(path.dirname(to), 0o777);
  if (source.isDirectory()) {
    if (!target) yield ["mkdir", to, 0o700];
    for (const { name } of yield* list(from, false)) yield* copy(path.join(from, name), path.join(to, name), options);
    if (!target) yield ["chmod", to, source.mode & 0o7777];
  } else if (source.isSymbolicLink()) {
    const link = yield ["readlink", from];
    if (target?.isSymbolicLink()) yield ["unlink", to];
    yield ["symlink", options.verbatimSymlinks ? link : path.resolve(path.dirname(from), link), to];
  } else if (!target || (options.force ?? true)) {
    if (target) yield ["unlink", to];
    yield ["copyFile", from, to, false];
    if (options.preserveTimestamps) yield ["utimes", to, source.atimeMs, source.mtimeMs];
  } else if (options.errorOnExist) {
    throw coded(Error, "ERR_FS_CP_EEXIST", `${to} already exists`);
  }
}

function checkCopy(from: string, to: string, source: Stats, target: Stats | undefined, options: CopyOptions): void {
  const refuse = (code: string, message: string): never => {
    throw coded(Error, `ERR_FS_${code}`, message);
  };
  if (target?.ino === source.ino && target.dev === source.dev) refuse("CP_EINVAL", "src and dest cannot be the same");
  if (source.isFIFO()) refuse("CP_FIFO_PIPE", `Cannot copy a FIFO pipe: ${from}`);
  if (source.isSocket()) refuse("CP_SOCKET", `Cannot copy a socket file: ${from}`);
  if (!source.isDirectory()) {
    if (target?.isDirectory()) refuse("CP_NON_DIR_TO_DIR", `Cannot overwrite directory ${to} with ${from}`);
    return;
  }
  if (target && !target.isDirectory()) refuse("CP_DIR_TO_NON_DIR", `Cannot overwrite ${to} with directory ${from}`);
  if (path.resolve(to).startsWith(below(path.resolve(from), ""))) {
    refuse("CP_EINVAL", `Cannot copy ${from} to a subdirectory of self ${to}`);
  }
  if (!options.recursive) refuse("EISDIR", `Recursive option not enabled, cannot copy a directory: ${from}`);
}
