import { callable, type Loose } from "./callable.ts";
import { lacking } from "./errors.ts";
import type { Options } from "./http-agent.ts";
import { ARRIVED, cutShort, IncomingMessage, readHead, receiveBody } from "./http-incoming.ts";
import { ServerResponse } from "./http-response.ts";
import { type Head, Socket, type Wire } from "./http-socket.ts";
import { Server as NetServer, SERVE_HTTP } from "./net-server.ts";

/** A connection stays open this much longer than it says, so that a client's last request is not lost. */
const GRACE_MILLIS = 1000;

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

class Methods extends NetServer {
  declare timeout: number;
  declare keepAliveTimeout: number;
  declare headersTimeout: number;
  declare _connections: Set<Connection>;
  declare _classes: { request: Loose; response: Loose };

  override [SERVE_HTTP](wire: Wire, release: () => void): void {
    const socket = new Socket();
    socket.attach(wire);
    this._connections.add(new Connection(this, socket));
    socket.once("close", release);
    this.emit("connection", socket);
  }

  override close(callback?: (error?: Error) => void): this {
    super.close(callback);
    this.closeIdleConnections();
    return this;
  }

  closeIdleConnections(): void {
    for (const { res, socket } of this._connections) if (!res) socket.destroy();
  }

  closeAllConnections(): void {
    for (const { socket } of this._connections) socket.destroy();
  }

  setTimeout(millis: number, callback?: () => void): this {
    this.timeout = millis;
    return callback ? this.on("timeout", callback) : this;
  }
}

export type Server = Methods;
export const Server = callable("Server", Methods, (self, ...args: Loose[]) => {
  Reflect.apply(NetServer, self, []);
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
