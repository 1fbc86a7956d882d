import { coded } from "./errors.ts";
import type { Dirent } from "./fs-stats.ts";
import { callBack } from "./system-errors.ts";

type Callback<T> = (error: Error | null, result?: T) => void;

function deliver<T>(produce: () => T, callback?: Callback<T>): Promise<T> | undefined {
  const promise = new Promise<T>((resolve) => resolve(produce()));
  return callback ? void callBack(promise, callback) : promise;
}

/** A folder's entries as they were when it was opened. */
export class Dir {
  readonly path: string;
  #remaining: Dirent[] | undefined;

  constructor(path: string, entries: Dirent[]) {
    this.path = path;
    this.#remaining = entries.reverse();
  }

  readSync(): Dirent | null {
    if (!this.#remaining) throw coded(Error, "ERR_DIR_CLOSED", "Directory handle was closed");
    return this.#remaining.pop() ?? null;
  }

  closeSync(): void {
    this.readSync();
    this.#remaining = undefined;
  }

  read(callback?: Callback<Dirent | null>) {
    return deliver(() => this.readSync(), callback);
  }

  close(callback?: Callback<void>) {
    return deliver(() => this.closeSync(), callback);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Dirent> {
    try {
      for (let entry = this.readSync(); entry; entry = this.readSync()) yield entry;
    } finally {
      this.#remaining = undefined;
    }
  }
}
