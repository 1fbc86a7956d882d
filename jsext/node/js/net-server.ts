import { callable, type Loose } from "./callable.ts";
import { coded, invalidValue, lacking, whenAborted, wrongType } from "./errors.ts";
import { EventEmitter } from "./events.ts";
import { type Address, ordered, readArguments, resolve, socketPath, toPort } from "./net-address.ts";
import { attach, Socket } from "./net-socket.ts";
import { type Connection, type Listening, listen, type Place } from "./net-system.ts";
import { later } from "./stream-base.ts";
import { callBack, reworded } from "./system-errors.ts";

const STATE = Symbol("server");
/** The key of the method with which an HTTP server takes each connection. It calls release once that has closed. */
export const SERVE_HTTP = Symbol("serve");

/** The pause after accept has failed, as it does while the process has no descriptor to spare. */
const RETRY_MS = 100;

type State = {
  options: Loose;
  listener?: Listening;
  path?: string;
  /** Counts the calls of listen and close, each of which overtakes a listen that still looks up its host. */
  turn: number;
  connections: number;
};

/** No server keeps primed running or outlives its extension, so ref and unref have nothing to change. */
class Acceptor extends EventEmitter {
  declare [STATE]: State;
  declare maxConnections?: number;
  [SERVE_HTTP]?(wire: Loose, release: () => void): void;

  /** Packages read this to learn whether the server listens. */
  get _handle(): object | null {
    return this[STATE].listener ?? null;
  }

  get listening(): boolean {
    return Boolean(this[STATE].listener);
  }

  listen(...args: Loose[]): this {
    const [options, callback] = readArguments(args);
    const state = this[STATE];
    if (state.listener) {
      throw coded(Error, "ERR_SERVER_ALREADY_LISTEN", "Listen method has been called more than once without closing.");
    }
    const place = placeOf(options);
    const turn = ++state.turn;
    if (callback) this.once("listening", callback);
    const forget = whenAborted(options.signal, () => later(() => this.close()));
    if (options.signal) this.once("close", forget);
    if (place.path || !options.host) open(this, place, options);
    else {
      callBack(resolve(options.host), (error, found) => {
        if (state.turn !== turn) return;
        if (found) open(this, { ...place, address: found[0].address }, options);
        else this.emit("error", error);
      });
    }
    return this;
  }

  address(): Address | string | null {
    const { listener, path } = this[STATE];
    return path ?? ordered(listener?.address) ?? null;
  }

  close(callback?: (error?: Error) => void): this {
    const state = this[STATE];
    const { listener } = state;
    if (typeof callback === "function") {
      const idle = () => callback(coded(Error, "ERR_SERVER_NOT_RUNNING", "Server is not running."));
      this.once("close", listener ? callback : idle);
    }
    state.turn++;
    state.listener = undefined;
    listener?.close();
    closeIfDrained(this);
    return this;
  }

  getConnections(callback: (error: null, count: number) => void): this {
    const { connections } = this[STATE];
    later(() => callback(null, connections));
    return this;
  }

  ref(): this {
    return this;
  }
  unref(): this {
    return this;
  }

  async [(Symbol as Loose).asyncDispose](): Promise<void> {
    if (this.listening) await new Promise((closed) => this.close(closed));
  }
}

function placeOf(options: Loose): Place {
  for (const name of ["fd", "handle", "_handle", "reusePort", "readableAll", "writableAll"]) {
    if ((options[name] ?? false) !== false) lacking(`node:net's option ${name}`)();
  }
  if (options.port != null) return { port: toPort(options.port) };
  if (options.path && socketPath(options.path)) return { path: options.path };
  if ("port" in options) return { port: 0 };
  throw invalidValue("options", 'an object without "port" or "path"');
}

function open(server: Acceptor, place: Place, options: Loose): void {
  const state = server[STATE];
  try {
    const listener = listen(place, Boolean(options.ipv6Only), SERVE_HTTP in server);
    [state.listener, state.path] = [listener, place.path];
    later(() => state.listener === listener && server.emit("listening"));
    acceptNext(server, listener);
  } catch (error) {
    later(() => server.emit("error", error));
  }
}

function acceptNext(server: Acceptor, listener: Listening): void {
  callBack(listener.accept(), (error, connection) => {
    if (server[STATE].listener !== listener) return connection?.close();
    if (connection) {
      acceptNext(server, listener);
      listener.admitted();
      admit(server, connection);
    } else {
      setTimeout(() => acceptNext(server, listener), RETRY_MS);
      server.emit("error", reworded(error, "accept"));
    }
  });
}

function admit(server: Acceptor, connection: Connection): void {
  const state = server[STATE];
  if (state.connections >= (server.maxConnections ?? Infinity)) {
    const { local, remote } = connection;
    connection.close();
    const ours = { localAddress: local?.address, localPort: local?.port, localFamily: local?.family };
    const theirs = { remoteAddress: remote?.address, remotePort: remote?.port, remoteFamily: remote?.family };
    server.emit("drop", local && { ...ours, ...theirs });
    return;
  }
  state.connections++;
  const release = () => {
    state.connections--;
    closeIfDrained(server);
  };
  if (server[SERVE_HTTP]) return void server[SERVE_HTTP](connection, release);
  const { allowHalfOpen, highWaterMark, noDelay, keepAlive, keepAliveInitialDelay, pauseOnConnect } = state.options;
  const socket = new Socket({ allowHalfOpen, highWaterMark, noDelay, keepAlive, keepAliveInitialDelay });
  if (pauseOnConnect) socket.pause();
  attach(socket, connection, release);
  server.emit("connection", Object.assign(socket, { server }));
}

function closeIfDrained(server: Acceptor): void {
  if (!server.listening && server[STATE].connections === 0) later(() => server.emit("close"));
}

export type Server = Acceptor;
export const Server = callable("Server", Acceptor, (self, first?: Loose, second?: Loose) => {
  const [options, onConnection] = typeof first === "function" ? [{}, first] : [first ?? {}, second];
  if (typeof options !== "object") throw wrongType("options", "of type object", options);
  if (options.blockList) lacking("node:net's option blockList")();
  Reflect.apply(EventEmitter, self, []);
  self[STATE] = { options, turn: 0, connections: 0 };
  if (typeof onConnection === "function") self.on("connection", onConnection);
});
