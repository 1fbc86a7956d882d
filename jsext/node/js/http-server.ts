import { callable, type Loose } from "./callable.ts";
import { coded, lacking, whenAborted } from "./errors.ts";
import { EventEmitter } from "./events.ts";
import { type Options, socketAddress } from "./http-agent.ts";
import { ARRIVED, cutShort, IncomingMessage, readHead, receiveBody } from "./http-incoming.ts";
import { ServerResponse } from "./http-response.ts";
import { describe, type Endpoint, familyOf, type Head, hostPort, Socket, type Wire } from "./http-socket.ts";
import { callBack, reworded, type SystemError } from "./system-errors.ts";

type Listener = { local?: Endpoint; path?: string; accept(): Promise<Wire>; close(): void };
declare const native: { lookup(host: string): Promise<string>; listen(network: string, address: string): Listener };

/** A connection stays open this much longer than it says, so that a client's last request is not lost. */
const GRACE_MILLIS = 1000;
const ACCEPT_RETRY_MILLIS = 100;

/** Serves the requests of one socket in turn. */
class Connection {
  /** The response that is owed. */
  res?: ServerResponse;
  #idleTimer?: ReturnType<typeof setTimeout>;

  constructor(
    readonly server: Server,
    readonly socket: Socket,
  ) {
    socket.setTimeout(server.timeout).on("timeout", () => {
      const heard = [this.res?.req, this.res, server].map((target) => target?.emit("timeout", socket));
      if (!heard.includes(true)) socket.destroy();
    });
    socket.on("error", (error) => server.emit("clientError", error, socket));
    socket.once("close", () => {
      clearTimeout(this.#idleTimer);
      if (this.res && !this.res.writableEnded) cutShort(this.res.req);
      this.res?.destroy();
      server._connections.delete(this);
      announceClose(server);
    });
    this.#closeIfIdleFor(server.headersTimeout);
    this.#read();
  }

  #closeIfIdleFor(millis: number): void {
    if (millis > 0 && !this.socket.destroyed) this.#idleTimer = setTimeout(() => this.socket.destroy(), millis);
  }

  /** Reading ahead of the response is also how a client is seen to leave. */
  #read(): void {
    this.socket.nextHead("", (head) => {
      if (!head) this.socket.destroy();
      else if (this.res) this.res.once("close", () => this.#serve(head));
      else this.#serve(head);
    });
  }

  #serve(head: Head): void {
    const { server, socket } = this;
    if (!socket.writable) return;
    clearTimeout(this.#idleTimer);
    const req = readHead<IncomingMessage>(new server._classes.request(socket), head, false);
    if (req.method === "CONNECT") return void socket.destroy();
    const res: ServerResponse = new server._classes.response(req);
    this.res = res;
    res.shouldKeepAlive = !head.last;
    res._keepAliveTimeout = server.keepAliveTimeout;
    res.once("finish", () => this.#retire(res));
    req.once(ARRIVED, () => this.#read());
    try {
      if (req.httpVersion === "1.1" && req.headers.host === undefined) {
        return void res.writeHead(400, { Connection: "close" }).end();
      }
      if (/^100-continue$/i.test(String(req.headers.expect))) {
        if (server.emit("checkContinue", req, res)) return;
        res.writeContinue();
      }
      server.emit("request", req, res);
    } catch (error) {
      if (!res.writableEnded) socket.destroy(); // the process lives on, so the client must not be left waiting
      throw error;
    } finally {
      receiveBody(req, head);
    }
  }

  #retire(res: ServerResponse): void {
    const { server, socket } = this;
    const { req } = res;
    this.res = undefined;
    if (req.listenerCount("data") + req.listenerCount("readable") === 0) req.resume();
    queueMicrotask(() => res.destroy());
    const last = !res.shouldKeepAlive || !server.listening;
    const idle = () => {
      if (last) socket.destroy();
      else this.#closeIfIdleFor(server.keepAliveTimeout && server.keepAliveTimeout + GRACE_MILLIS);
    };
    if (req.complete) idle();
    else {
      if (last) socket.end();
      const abandon = () => cutShort(req);
      socket.once("close", abandon);
      req.once(ARRIVED, () => socket.off("close", abandon)).once(ARRIVED, idle);
    }
  }
}

function announceClose(server: Server): void {
  if (!server._closing || server._connections.size > 0) return;
  server._closing = false;
  queueMicrotask(() => server.emit("close"));
}

function accept(server: Server, listener: Listener): void {
  callBack(listener.accept(), (error, wire) => {
    if (server._handle !== listener) return wire?.close();
    if (error) {
      setTimeout(() => accept(server, listener), ACCEPT_RETRY_MILLIS);
      return void server.emit("error", reworded(error, "accept"));
    }
    accept(server, listener);
    const socket = new Socket();
    socket.attach(wire as Wire);
    server._connections.add(new Connection(server, socket));
    server.emit("connection", socket);
  });
}

function bind(server: Server, address: string, port: number, path?: string): void {
  try {
    const network = address && familyOf(address) === "IPv4" ? "tcp4" : "tcp";
    const listener = path
      ? native.listen("unix", socketAddress(path))
      : native.listen(network, hostPort(address, port));
    server._handle = Object.assign(listener, { path });
    accept(server, listener);
    queueMicrotask(() => server._handle === listener && server.emit("listening"));
  } catch (cause) {
    const error = Object.assign(cause as SystemError, { address: path ?? (address || "::"), port: path ? -1 : port });
    const where = path ?? `${error.address}:${port}`;
    error.message = `listen ${error.message.replace(/, listen$/, "")} ${where}`;
    queueMicrotask(() => server.emit("error", error));
  }
}

function listenOptions([first, second]: Loose[]): Options {
  if (typeof first === "object" && first !== null) return first;
  if (typeof first === "string" && Number.isNaN(Number(first))) return { path: first };
  return { port: typeof first === "function" ? 0 : first, host: typeof second === "string" ? second : undefined };
}

class Methods extends EventEmitter {
  declare timeout: number;
  declare keepAliveTimeout: number;
  declare headersTimeout: number;
  declare _handle?: Listener;
  /** The lookup that must end before the server listens. */
  declare _lookup?: Promise<string>;
  declare _closing: boolean;
  declare _connections: Set<Connection>;
  declare _classes: { request: Loose; response: Loose };

  get listening(): boolean {
    return this._handle !== undefined;
  }

  listen(...args: Loose[]): this {
    if (this.listening) {
      throw coded(Error, "ERR_SERVER_ALREADY_LISTEN", "Listen method has been called more than once without closing.");
    }
    const options = listenOptions(args);
    for (const name of ["fd", "_handle", "ipv6Only", "reusePort", "readableAll", "writableAll"]) {
      if (options[name]) lacking(`the listen option ${name}`)();
    }
    const port = Number(options.port ?? 0);
    if (!Number.isInteger(port) || port < 0 || port > 65535) {
      throw coded(
        RangeError,
        "ERR_SOCKET_BAD_PORT",
        `options.port should be >= 0 and < 65536. Received ${options.port}.`,
      );
    }
    if (typeof args.at(-1) === "function") this.once("listening", args.at(-1));
    this._lookup = undefined;
    if (options.host && !options.path) {
      const lookup = native.lookup(options.host);
      this._lookup = lookup;
      callBack(lookup, (error, address) => {
        if (this._lookup !== lookup) return;
        if (error) this.emit("error", error);
        else bind(this, address as string, port);
      });
    } else bind(this, "", port, options.path);
    const unwatch = whenAborted(options.signal, () => this.close());
    return this.once("close", unwatch);
  }

  address(): object | string | null {
    return this._handle?.local ? describe(this._handle.local) : (this._handle?.path ?? null);
  }

  close(callback?: (error?: Error) => void): this {
    const outcome = this.listening ? [] : [coded(Error, "ERR_SERVER_NOT_RUNNING", "Server is not running.")];
    if (callback) this.once("close", () => callback(...outcome));
    this._handle?.close();
    this._handle = this._lookup = undefined;
    this._closing = true;
    this.closeIdleConnections();
    announceClose(this);
    return this;
  }

  closeIdleConnections(): void {
    for (const { res, socket } of this._connections) if (!res) socket.destroy();
  }

  closeAllConnections(): void {
    for (const { socket } of this._connections) socket.destroy();
  }

  getConnections(callback: (error: null, count: number) => void): this {
    queueMicrotask(() => callback(null, this._connections.size));
    return this;
  }

  setTimeout(millis: number, callback?: () => void): this {
    this.timeout = millis;
    return callback ? this.on("timeout", callback) : this;
  }

  /** No server keeps primed running. */
  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }
}

export type Server = Methods;
export const Server = callable("Server", Methods, (self, ...args: Loose[]) => {
  Reflect.apply(EventEmitter, self, []);
  const options: Options = (typeof args[0] === "object" && args[0]) || {};
  self.timeout = 0;
  self.keepAliveTimeout = options.keepAliveTimeout ?? 5000;
  self.headersTimeout = options.headersTimeout ?? 60000;
  self._connections = new Set();
  self._classes = {
    request: options.IncomingMessage ?? IncomingMessage,
    response: options.ServerResponse ?? ServerResponse,
  };
  self.on("newListener", (name) => {
    if (name === "upgrade" || name === "connect") lacking(`the "${name}" event of node:http.Server`)();
  });
  const handler = args.find((arg) => typeof arg === "function");
  if (handler) self.on("request", handler);
});
