import { callable, type Loose } from "./callable.ts";
import { type Done, pull, settle } from "./conduit.ts";
import { checkFunction, coded, lacking, outOfRange, wrongType } from "./errors.ts";
import { type Address, isIP, ordered, readArguments, resolve, socketPath, toPort } from "./net-address.ts";
import { type Connection, dial, dialAny } from "./net-system.ts";
import { addAbortSignal, later, type Options, report } from "./stream-base.ts";
import { Duplex } from "./stream-duplex.ts";
import { WritableState } from "./stream-writable.ts";
import { callBack } from "./system-errors.ts";

const STATE = Symbol("socket");

type State = {
  options: Options;
  connection?: Connection;
  /** Kept after the connection has closed. */
  remote?: Address;
  dialing?: InstanceType<typeof AbortController>;
  /** The write or the end that waits for the connection, or for its failure. */
  waiting?: () => void;
  idle?: ReturnType<typeof setTimeout>;
  noDelay: boolean;
  keepAlive: [on: boolean, seconds: number];
  sent: number;
  /** Tells the server that accepted this socket of its end. */
  release?: () => void;
};

/** No socket keeps primed running or outlives its extension, so ref and unref have nothing to change. */
class Stream extends Duplex {
  declare [STATE]: State;
  declare connecting: boolean;
  declare bytesRead: number;
  declare timeout?: number;

  connect(...args: Loose[]): this {
    const [options, callback] = readArguments(args);
    const port = checkTarget(options);
    const state = this[STATE];
    if (state.connection || this.connecting) {
      const code = this.connecting ? "EALREADY" : "EISCONN";
      return this.destroy(Object.assign(coded(Error, code, `connect ${code}`), { syscall: "connect" }));
    }
    if (this.destroyed) revive(this);
    if (callback) this.once("connect", callback);
    this.connecting = true;
    state.idle?.refresh();
    state.dialing = new AbortController();
    const { signal } = state.dialing;
    const dialing = options.path ? dial({ path: options.path }, {}, signal) : reach(this, options, port, signal);
    callBack(dialing, (error, connection) => {
      if (signal.aborted) return connection?.close();
      if (!connection) return void this.destroy(error);
      attach(this, connection);
      this.emit("connect");
      this.emit("ready");
    });
    return this;
  }

  override _read(): void {
    const { connection } = this[STATE];
    if (!connection) return;
    const isOver = () => this[STATE].connection !== connection;
    pull(connection, {
      get destroyed() {
        return isOver();
      },
      destroy: (error) => this.destroy(error),
      push: (chunk) => {
        this[STATE].idle?.refresh();
        this.bytesRead += chunk?.length ?? 0;
        this.push(chunk);
        if (!chunk) this.read(0); // "end" comes also to a socket that nobody reads
      },
    });
  }

  override write(chunk: unknown, encoding?: Loose, callback?: Done): boolean {
    if (this.allowHalfOpen || !this.readableEnded || !this.writableEnded) return super.write(chunk, encoding, callback);
    const error = coded(Error, "EPIPE", "This socket has been ended by the other party");
    later(() => (typeof encoding === "function" ? encoding : callback)?.(error));
    this.destroy(error);
    return false;
  }

  override _write(chunk: Uint8Array, encoding: string, done: Done): void {
    const state = this[STATE];
    if (this.connecting) {
      const message = "Socket closed before the connection was established";
      state.waiting = () =>
        this.destroyed
          ? done(coded(Error, "ERR_SOCKET_CLOSED_BEFORE_CONNECTION", message))
          : this._write(chunk, encoding, done);
    } else if (state.connection) {
      const written: Done = (error) => {
        state.sent += chunk.length;
        state.idle?.refresh();
        done(error);
      };
      state.idle?.refresh();
      // What is written just before destroy must still arrive.
      const taken = state.connection.writeNow(chunk);
      if (taken === chunk.length) written();
      else settle(state.connection.write(chunk.subarray(taken)), this, written);
    } else done(coded(Error, "ERR_SOCKET_CLOSED", "Socket is closed"));
  }

  override _final(done: Done): void {
    const state = this[STATE];
    if (this.connecting) state.waiting = () => this._final(done);
    else {
      state.connection?.finish();
      done();
    }
  }

  override _destroy(error: Error | null, done: Done): void {
    const state = this[STATE];
    const { connection, dialing, idle, waiting, release } = state;
    state.connection = state.dialing = state.idle = state.waiting = state.release = undefined;
    this.connecting = false;
    clearTimeout(idle);
    dialing?.abort();
    connection?.close();
    if (waiting) later(waiting); // before a listener for the error can connect again
    done(error);
    setImmediate(() => this.emit("close", Boolean(error)));
    release?.();
  }

  destroySoon(): void {
    if (this.writable) this.end();
    if (this.writableFinished) this.destroy();
    else this.once("finish", () => this.destroy());
  }

  resetAndDestroy(): this {
    const { connection } = this[STATE];
    if (this.connecting) return this.once("connect", () => this.resetAndDestroy());
    if (!connection) return this.destroy(coded(Error, "ERR_SOCKET_CLOSED", "Socket is closed"));
    if (!connection.resetOnClose) throw coded(TypeError, "ERR_INVALID_HANDLE_TYPE", "Only a TCP socket can be reset");
    connection.resetOnClose();
    return this.destroy();
  }

  setTimeout(milliseconds: number, callback?: () => void): this {
    if (this.destroyed) return this;
    if (typeof milliseconds !== "number") throw wrongType("msecs", "of type number", milliseconds);
    if (milliseconds < 0 || !Number.isFinite(milliseconds)) throw outOfRange("msecs", 0, 2 ** 31 - 1, milliseconds);
    if (callback !== undefined) checkFunction("callback", callback);
    const [state, delay] = [this[STATE], Math.min(milliseconds, 2 ** 31 - 1)];
    this.timeout = milliseconds;
    clearTimeout(state.idle);
    state.idle = delay > 0 ? setTimeout(() => this.emit("timeout"), delay) : undefined;
    if (!callback) return this;
    return delay > 0 ? this.once("timeout", callback) : this.removeListener("timeout", callback);
  }

  setNoDelay(on: unknown = true): this {
    this[STATE].noDelay = Boolean(on);
    this[STATE].connection?.setNoDelay?.(Boolean(on));
    return this;
  }

  setKeepAlive(on?: unknown, initialDelay = 0): this {
    this[STATE].keepAlive = [Boolean(on), (initialDelay / 1000) | 0];
    this[STATE].connection?.setKeepAlive?.(...this[STATE].keepAlive);
    return this;
  }

  address(): Partial<Address> {
    return { ...ordered(this[STATE].connection?.local) };
  }

  ref(): this {
    return this;
  }
  unref(): this {
    return this;
  }
}

report(Stream.prototype, {
  pending: (socket) => !socket[STATE].connection,
  readyState(socket) {
    if (socket.connecting) return "opening";
    if (socket.readable) return socket.writable ? "open" : "readOnly";
    return socket.writable ? "writeOnly" : "closed";
  },
  bytesWritten: (socket) => socket[STATE].sent + socket.writableLength,
  bufferSize: (socket) => socket[STATE].connection && socket.writableLength,
  localAddress: (socket) => socket[STATE].connection?.local?.address,
  localFamily: (socket) => socket[STATE].connection?.local?.family,
  localPort: (socket) => socket[STATE].connection?.local?.port,
  remoteAddress: (socket) => socket[STATE].remote?.address,
  remoteFamily: (socket) => socket[STATE].remote?.family,
  remotePort: (socket) => socket[STATE].remote?.port,
});

/** Throws what Node throws at once for connect's options, and gives the port. */
function checkTarget({ path, port, host, lookup, localAddress, localPort, blockList }: Loose): number {
  if (port === undefined && path == null) {
    throw coded(TypeError, "ERR_MISSING_ARGS", 'The "options" or "port" or "path" argument must be specified');
  }
  if (path) {
    socketPath(path);
    return 0;
  }
  if (blockList) lacking("node:net's option blockList")();
  if (host && typeof host !== "string") throw wrongType("options.host", "of type string", host);
  if (localAddress && !isIP(localAddress)) {
    throw coded(TypeError, "ERR_INVALID_IP_ADDRESS", `Invalid IP address: ${localAddress}`);
  }
  if (localPort) toPort(localPort);
  if (lookup != null) checkFunction("options.lookup", lookup);
  if (typeof port === "number" || typeof port === "string") return toPort(port);
  throw wrongType("options.port", "one of type number or string", port);
}

async function reach(socket: Stream, options: Loose, port: number, signal: AbortSignal): Promise<Connection> {
  const host = options.host || "localhost";
  const tell = (error: unknown, address?: string, family?: number) =>
    isIP(host) || signal.aborted || socket.emit("lookup", error, address, family, host);
  const found = await resolve(host, options).catch((error) => {
    tell(error);
    throw error;
  });
  if (options.autoSelectFamily === false) found.length = 1;
  for (const { address, family } of found) tell(null, address, family);
  return dialAny(found, port, options, signal);
}

/** Readies a closed socket for another connection. Its listeners and its encoding stay. */
function revive(socket: Stream): void {
  const reading = socket._readableState;
  const flags = ["destroyed", "closed", "errorEmitted", "reading", "ended", "endEmitted"] as const;
  for (const flag of flags) reading[flag] = false;
  reading.errored = null;
  socket._writableState = new WritableState(socket as Loose, socket[STATE].options);
  socket.bytesRead = socket[STATE].sent = 0;
  socket[STATE].remote = undefined;
}

/** Puts a socket on its connection. release is called when it is destroyed. */
export function attach(socket: Stream, connection: Connection, release?: () => void): void {
  const state = socket[STATE];
  const { waiting } = state;
  Object.assign(state, { connection, release, remote: connection.remote, dialing: undefined, waiting: undefined });
  socket.connecting = false;
  // The close of an earlier connection may have been marked after revive.
  socket._readableState.closeEmitted = socket._writableState.closeEmitted = false;
  connection.setNoDelay?.(state.noDelay);
  if (state.keepAlive[0]) connection.setKeepAlive?.(...state.keepAlive);
  state.idle?.refresh();
  if (socket._readableState.reading) socket._read();
  else later(() => socket.isPaused() || socket.read(0));
  waiting?.();
}

export type Socket = Stream;
export const Socket = callable("Socket", Stream, (self, given?: Options) => {
  const { signal, ...rest } = given ?? {};
  for (const name of ["fd", "handle", "onread"]) if (rest[name] != null) lacking(`node:net's option ${name}`)();
  const fixed = { emitClose: false, autoDestroy: true, decodeStrings: true, readable: true, writable: true };
  const options = { ...rest, ...fixed, allowHalfOpen: Boolean(rest.allowHalfOpen) };
  Reflect.apply(Duplex, self, [options]);
  self[STATE] = { options, noDelay: Boolean(rest.noDelay), keepAlive: [false, 0], sent: 0 };
  self.connecting = false;
  self.bytesRead = 0;
  if (rest.keepAlive) Stream.prototype.setKeepAlive.call(self, true, rest.keepAliveInitialDelay);
  // A signal that has aborted already must find the connect that follows under way.
  if (signal?.aborted) later(() => addAbortSignal(signal, self));
  else if (signal) addAbortSignal(signal, self);
});
