import readline from "node:readline";
import { Readable } from "node:stream";
import { Buffer } from "./buffer.ts";
import { runLater } from "./fs-calls.ts";
import { type Data, type FileOptions, type Operation, operations } from "./fs-operations.ts";
import promises from "./fs-promises.ts";
import { createReadStream, createWriteStream, type StreamOptions } from "./fs-streams.ts";

/** An open file of node:fs/promises. */
export class FileHandle {
  /** It is -1 once the file is closing. */
  fd: number;
  #pending = new Set<Promise<unknown>>();
  #closed?: Promise<void>;

  constructor(fd: number) {
    this.fd = fd;
  }

  async #use<T>(syscall: string, start: (file: { fd: number }) => Promise<T>): Promise<T> {
    if (this.fd < 0) throw Object.assign(new Error("file closed"), { code: "EBADF", syscall });
    const work = start({ fd: this.fd });
    this.#pending.add(work);
    try {
      return await work;
    } finally {
      this.#pending.delete(work);
    }
  }

  #call(name: keyof typeof operations, args: unknown[]): Promise<unknown> {
    return this.#use(name, ({ fd }) => runLater((operations[name] as Operation)(...([fd, ...args] as never[]))));
  }

  /** Waits for the calls under way, as the descriptor's number may be reused at once. */
  close(): Promise<void> {
    const { fd } = this;
    this.fd = -1;
    this.#closed ??= Promise.allSettled(this.#pending).then(() => runLater(operations.close(fd)));
    return this.#closed;
  }

  [(Symbol as unknown as { asyncDispose: symbol }).asyncDispose](): Promise<void> {
    return this.close();
  }

  async read(...args: unknown[]) {
    if (!ArrayBuffer.isView(args[0]))
      args.unshift((args[0] as { buffer?: Buffer } | undefined)?.buffer ?? Buffer.alloc(16384));
    return { bytesRead: await this.#call("read", args), buffer: args[0] };
  }
  async write(...args: unknown[]) {
    return { bytesWritten: await this.#call("write", args), buffer: args[0] };
  }
  async readv(...args: unknown[]) {
    return { bytesRead: await this.#call("readv", args), buffers: args[0] };
  }
  async writev(...args: unknown[]) {
    return { bytesWritten: await this.#call("writev", args), buffers: args[0] };
  }
  readFile(...args: unknown[]) {
    return this.#call("readFile", args);
  }
  writeFile(data: Data, options?: FileOptions | string): Promise<void> {
    return this.#use("writeFile", (file) => promises.writeFile(file, data, options));
  }
  appendFile(data: Data, options?: FileOptions | string): Promise<void> {
    return this.writeFile(data, options);
  }
  stat(...args: unknown[]) {
    return this.#call("fstat", args);
  }
  chmod(...args: unknown[]) {
    return this.#call("fchmod", args);
  }
  chown(...args: unknown[]) {
    return this.#call("fchown", args);
  }
  utimes(...args: unknown[]) {
    return this.#call("futimes", args);
  }
  truncate(...args: unknown[]) {
    return this.#call("ftruncate", args);
  }
  sync() {
    return this.#call("fsync", []);
  }
  datasync() {
    return this.#call("fdatasync", []);
  }
  createReadStream(options?: StreamOptions) {
    return createReadStream("", { ...options, fd: this });
  }
  createWriteStream(options?: StreamOptions) {
    return createWriteStream("", { ...options, fd: this });
  }
  readLines(options?: StreamOptions) {
    return readline.createInterface({ input: this.createReadStream(options), crlfDelay: Number.POSITIVE_INFINITY });
  }
  readableWebStream() {
    return Readable.toWeb(this.createReadStream({ autoClose: false }));
  }
}
