// node:fs: the blocking and the callback form of each operation. The rest loads when it is first read.

import { Buffer } from "./buffer.ts";
import { wrongType } from "./errors.ts";
import { type PathLike, runLater, runNow } from "./fs-calls.ts";
import * as dir from "./fs-dir.ts";
import { constants, type Operation, operations, systemRealpath } from "./fs-operations.ts";
import * as promises from "./fs-promises.ts";
import { Dirent, Stats } from "./fs-stats.ts";
import { createReadStream, createWriteStream, ReadStream, WriteStream } from "./fs-streams.ts";
import { unwatchFile, watch, watchFile } from "./fs-watch.ts";
import { defineLazily } from "./lazy-members.ts";
import { callBack } from "./system-errors.ts";

type Callback = (error: Error | null, ...results: unknown[]) => void;
const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

const blocking =
  (operation: Operation) =>
  (...args: never[]) =>
    runNow(operation(...args));

function takeCallback(args: unknown[]): Callback {
  const callback = args.pop();
  if (typeof callback !== "function") throw wrongType("cb", "of type function", callback);
  return callback as Callback;
}

const withCallback =
  (operation: Operation) =>
  (...args: never[]): void => {
    const callback = takeCallback(args);
    callBack(runLater(operation(...args)), callback);
  };

/** Makes read, write and their kin, whose callbacks also get the buffer. */
function transferring(operation: Operation, countName: string, bufferName: string) {
  const start = (args: unknown[]) => {
    if (operation === operations.read && !ArrayBuffer.isView(args[1])) {
      args.splice(1, 0, (args[1] as { buffer?: Buffer } | undefined)?.buffer ?? Buffer.alloc(16384));
    }
    return runLater(operation(...(args as never[])));
  };
  const transfer = (...args: unknown[]): void => {
    const callback = takeCallback(args);
    callBack(start(args), (error, count) => callback(error, count ?? 0, args[1]));
  };
  return Object.assign(transfer, {
    [PROMISIFIED]: async (...args: unknown[]) => ({ [countName]: await start(args), [bufferName]: args[1] }),
  });
}

function existsSync(path: PathLike): boolean {
  try {
    return runNow(operations.stat(path, { throwIfNoEntry: false })) !== undefined;
  } catch {
    return false;
  }
}

const isPresent = (path: PathLike): Promise<boolean> =>
  promises.default.access(path).then(
    () => true,
    () => false,
  );

function exists(path: PathLike, callback: (found: boolean) => void): void {
  callBack(isPresent(path), (_, found) => callback(Boolean(found)));
}

const fs: Record<string, unknown> = { constants, Dirent, Stats, existsSync, F_OK: 0, R_OK: 4, W_OK: 2, X_OK: 1 };
for (const name in operations) {
  const operation = operations[name as keyof typeof operations];
  fs[`${name}Sync`] = blocking(operation);
  fs[name] = withCallback(operation);
}
Object.assign(fs.realpathSync as object, { native: blocking(systemRealpath) });
Object.assign(fs.realpath as object, { native: withCallback(systemRealpath) });
Object.assign(fs, {
  exists: Object.assign(exists, { [PROMISIFIED]: isPresent }),
  read: transferring(operations.read, "bytesRead", "buffer"),
  readv: transferring(operations.readv, "bytesRead", "buffers"),
  write: transferring(operations.write, "bytesWritten", "buffer"),
  writev: transferring(operations.writev, "bytesWritten", "buffers"),
  close(fd: number, callback?: Callback): void {
    const closed = runLater(operations.close(fd));
    if (callback) callBack(closed, callback);
  },
});
defineLazily(fs, ["promises"], () => promises.default);
defineLazily(fs, ["Dir"], () => dir.Dir);
defineLazily(
  fs,
  ["ReadStream", "WriteStream", "createReadStream", "createWriteStream"] as const,
  (name) => ({ ReadStream, WriteStream, createReadStream, createWriteStream })[name],
);
defineLazily(fs, ["watch", "watchFile", "unwatchFile"] as const, (name) => ({ watch, watchFile, unwatchFile })[name]);

type Blocking = {
  [Name in keyof typeof operations as `${Name}Sync`]: (
    ...args: Parameters<(typeof operations)[Name]>
  ) => promises.ResultOf<Name>;
};

export default fs as Blocking & { existsSync: typeof existsSync; promises: typeof promises.default };
