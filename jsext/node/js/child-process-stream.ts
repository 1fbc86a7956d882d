import { EventEmitter } from "node:events";
import { Duplex } from "node:stream";
import { type Exit, type Launch, launchError, type Options, PIPE, type Started, spawn, toSignal } from "./children.ts";
import { type Conduit, type Done, pull, settle } from "./conduit.ts";
import { whenAborted } from "./errors.ts";
import { callBack, type SystemError } from "./system-errors.ts";

/** One of a child's descriptors. It has no conduit if the child did not start. */
class Pipe extends Duplex {
  #conduit?: Conduit;
  /** Reading ahead would take bytes from a second child that is given this pipe. */
  #lent = false;

  constructor(fd: number, conduit?: Conduit) {
    super({ readable: fd !== 0, writable: fd === 0 || fd > 2 });
    this.#conduit = conduit;
  }

  get [PIPE](): object | undefined {
    this.#lent = true;
    setImmediate(() => this.destroy());
    return this.#conduit?.file;
  }

  override _read(): void {
    if (this.#conduit && !this.#lent) pull(this.#conduit, this);
    else this.push(null);
  }
  override _write(chunk: Uint8Array, _encoding: string, done: Done): void {
    settle(this.#conduit?.write(chunk) ?? Promise.resolve(), this, done);
  }
  override _final(done: Done): void {
    settle(this.#conduit?.finish() ?? Promise.resolve(), this, done);
  }
  override _destroy(error: Error | null, done: Done): void {
    this.#conduit?.close();
    done(error);
  }

  ref(): this {
    return this;
  }
  unref(): this {
    return this;
  }
}

/** The key of the method that signals a child's whole group, as a timeout or an abort does. */
export const STOP = Symbol("stop");

/** No child keeps primed running or outlives its extension, so ref and unref have nothing to change. */
export class ChildProcess extends EventEmitter {
  pid: number | undefined;
  exitCode: number | null = null;
  signalCode: string | null = null;
  killed = false;
  connected = false;
  spawnfile: string;
  spawnargs: string[];
  stdio: (Pipe | null)[];
  stdin: Pipe | null;
  stdout: Pipe | null;
  stderr: Pipe | null;
  #running?: Started;
  /** The exit and the output pipes that "close" still waits for. */
  #awaited = 1;

  constructor(launch: Launch, options: Options) {
    super();
    [this.spawnfile, this.spawnargs] = [launch.File, launch.Args];
    let failure: SystemError | undefined;
    try {
      this.#running = spawn(launch);
    } catch (cause) {
      failure = launchError(cause, "spawn", launch);
    }
    const running = this.#running;
    this.pid = running?.pid;
    this.stdio = launch.Stdio.map((kind, fd) => (kind === "pipe" ? new Pipe(fd, running?.pipes[fd]) : null));
    [this.stdin, this.stdout, this.stderr] = this.stdio;
    for (const pipe of this.stdio.slice(1)) {
      if (pipe) this.#awaited++;
      pipe?.once("close", () => this.#closeOne());
    }
    if (running) {
      queueMicrotask(() => this.emit("spawn"));
      this.#limit(options);
      callBack(running.exited, (error, exit) => this.#end(exit ?? { code: null, signal: null }, error));
    } else {
      setImmediate(() => this.#end({ code: failure?.errno ?? -1, signal: null }, failure));
    }
  }

  #limit({ timeout, killSignal, signal }: Options): void {
    const timer = timeout ? setTimeout(() => this[STOP](killSignal), timeout) : undefined;
    const forget = whenAborted(signal, (error) =>
      queueMicrotask(() => this[STOP](killSignal) && this.emit("error", error)),
    );
    const release = () => {
      clearTimeout(timer);
      forget();
    };
    this.#running?.exited.then(release, release);
  }

  #end({ code, signal }: Exit, error?: Error | null): void {
    [this.exitCode, this.signalCode, this.#running] = [code, signal, undefined];
    this.stdin?.destroy();
    try {
      if (error) this.emit("error", error);
      else this.emit("exit", code, signal);
    } finally {
      // Output that nobody reads must not keep "close" from coming.
      queueMicrotask(() => {
        for (const pipe of this.stdio.slice(1)) if (pipe?.listenerCount("readable") === 0) pipe.resume();
      });
      this.#closeOne();
    }
  }

  #closeOne(): void {
    if (--this.#awaited === 0) this.emit("close", this.exitCode, this.signalCode);
  }

  #signal(signal: string | number | undefined, group: boolean): boolean {
    const number = toSignal(signal ?? undefined);
    const sent = this.#running?.kill(number, group) ?? false;
    this.killed ||= sent;
    return sent;
  }

  kill(signal?: string | number): boolean {
    return this.#signal(signal, false);
  }

  [STOP](signal?: string | number): boolean {
    return this.#signal(signal, true);
  }

  ref(): void {}
  unref(): void {}
}
