import type { Loose } from "./callable.ts";
import type { Done } from "./conduit.ts";
import { coded, lacking, whenAborted, wrongType } from "./errors.ts";
import { type Agent, checkAgent, type Options } from "./http-agent.ts";
import { ARRIVED, cutShort, IncomingMessage, readHead, receiveBody } from "./http-incoming.ts";
import { OutgoingMessage, setAll, validateHeaderName } from "./http-outgoing.ts";
import { type Head, hostPort, reset, Socket } from "./http-socket.ts";
import { toPort } from "./net-address.ts";

declare const require: (name: string) => Loose;

/** A request of up to this size fits a socket's buffer, so it is written whether or not the server reads it. */
const BUFFERED_BYTES = 4096;
const BODILESS = ["GET", "HEAD", "DELETE", "OPTIONS", "TRACE"];

/** Merges the arguments (url?, options?, callback?). */
export function requestArguments(args: Loose[]): [Options, Loose] {
  const [first, second] = args.filter((arg) => typeof arg !== "function");
  const isURL = typeof first === "string" || (first?.href && first.protocol && first.path === undefined);
  const base = isURL ? require("node:url").urlToHttpOptions(new URL(first.href ?? first)) : first;
  return [{ ...base, ...second }, args.find((arg) => typeof arg === "function")];
}

export class ClientRequest extends OutgoingMessage {
  agent: Agent;
  method: string;
  path: string;
  host: string;
  protocol: string;
  res: IncomingMessage | null = null;
  aborted = false;
  reusedSocket = false;

  constructor(...args: Loose[]) {
    super();
    const [options, callback] = requestArguments(args);
    const usual = options._defaultAgent ?? require("node:http").globalAgent;
    const agent = options.agent === false ? new usual.constructor() : (options.agent ?? usual);
    checkAgent(agent);
    this.agent = agent;
    this.protocol = options.protocol || usual.protocol;
    this.host = options.hostname || options.host || "localhost";
    this.path = String(options.path || "/");
    this.method = String(options.method || "GET").toUpperCase();
    this.#check();
    const defaultPort = options.defaultPort || agent.defaultPort;
    const port = toPort(options.port || defaultPort);
    setAll(this, options.headers);
    if (options.setHost !== false && !this.hasHeader("host")) {
      this.setHeader("Host", hostPort(this.host, port).replace(new RegExp(`:${defaultPort}$`), ""));
    }
    if (options.auth && !this.hasHeader("authorization")) {
      this.setHeader("Authorization", `Basic ${Buffer.from(options.auth).toString("base64")}`);
    }
    if (callback) this.once("response", callback);
    this.#connect(options, port);
    if (this.hasHeader("expect")) this.flushHeaders();
    const unwatch = whenAborted(options.signal ?? undefined, (error) => this.destroy(error));
    this.once("close", unwatch);
  }

  #check(): void {
    if (typeof this.host !== "string") throw wrongType("options.host", "of type string", this.host);
    if (this.protocol !== this.agent.protocol) {
      const message = `Protocol "${this.protocol}" not supported. Expected "${this.agent.protocol}"`;
      throw coded(TypeError, "ERR_INVALID_PROTOCOL", message);
    }
    if (/[^\x21-\xff]/.test(this.path)) {
      throw coded(TypeError, "ERR_UNESCAPED_CHARACTERS", "Request path contains unescaped characters");
    }
    validateHeaderName(this.method, "Method");
    if (this.method === "CONNECT") lacking("the method CONNECT")();
  }

  #connect(options: Options, port: number): void {
    if (options.createConnection && options.agent == null) lacking("the request option createConnection")();
    const named = String(this.getHeader("host") ?? "").replace(/^(\[.*\]|[\d.]+)(:\d*)?$|:\d*$/, ""); // an address is no name
    const all = { ...options, host: this.host, port, ...this.agent.options };
    const socket: Loose = Reflect.apply(this.agent.createConnection, this.agent, [
      { ...all, servername: (all as Options).servername ?? named },
      () => {},
    ]);
    if (!(socket instanceof Socket)) {
      socket?.destroy?.();
      lacking("an Agent whose createConnection makes a socket of its own")();
    }
    this.socket = socket;
    socket.setTimeout(options.timeout ?? this.agent.options.timeout ?? 0);
    socket.on("timeout", () => {
      this.emit("timeout");
      this.res?.emit("timeout");
    });
    socket.once("connect", () => this.#awaitResponse());
    socket.once("close", () => this.destroy(socket.errored));
    queueMicrotask(() => this.destroyed || this.emit("socket", socket));
  }

  #awaitResponse(): void {
    this.socket.nextHead(this.method, (head) => (head ? this.#afterFinish(() => this.#receive(head)) : this.destroy()));
  }

  /** Writes end off the loop, so an answer can overtake the news of one. That of a long request may be a refusal to read it. */
  #afterFinish(act: () => void): void {
    const long = this.socket.bytesWritten + this.writableLength > BUFFERED_BYTES;
    if (long || !this.writableEnded || this.writableFinished) act();
    else this.once("finish", () => queueMicrotask(() => this.destroyed || act()));
  }

  #receive(head: Head): void {
    const res = readHead(new IncomingMessage(this.socket), head, true);
    const status = res.statusCode as number;
    if (status === 101) return void this.destroy(new Error("an HTTP upgrade is not supported by primed"));
    if (status < 200) {
      this.#awaitResponse();
      if (status === 100) this.emit("continue");
      return void this.emit("information", res);
    }
    this.res = res;
    res.req = this;
    const whenSent = (act: () => void) => () => (this.writableFinished ? act() : this.once("finish", act));
    const hangUp = () => this.socket.setTimeout(0).wire?.close();
    const retire = () => void this.destroy();
    res.once(ARRIVED, whenSent(hangUp)).once("end", whenSent(retire));
    try {
      if (!this.emit("response", res)) res.resume();
    } finally {
      receiveBody(res, head);
    }
  }

  override _implicitHeader(): void {
    const defaults = { Connection: (this.agent as Loose).keepAlive ? "keep-alive" : "close" };
    this._storeHeader(`${this.method} ${this.path} HTTP/1.1`, defaults, !BODILESS.includes(this.method));
  }

  override _destroy(error: Error | null, done: Done): void {
    const { res } = this;
    // Node would keep the socket for reuse, and packages take its "close" for a body cut short.
    if (res?.complete) this.socket.removeAllListeners("close");
    this.socket.destroy();
    if (res && !res.complete) queueMicrotask(() => cutShort(res));
    const silent = res || (this.aborted && !this.socket.wire);
    done(error ?? (silent ? null : reset("socket hang up")));
  }

  abort(): void {
    if (!this.aborted) queueMicrotask(() => this.emit("abort"));
    this.aborted = true;
    this.destroy();
  }

  setNoDelay(): void {}

  setSocketKeepAlive(): void {}
}

/** Makes request and get for a module, whose globalAgent may be replaced. */
export function requesters(module: () => { globalAgent: Agent }): Record<string, (...args: Loose[]) => ClientRequest> {
  function request(...args: Loose[]): ClientRequest {
    const [options, callback] = requestArguments(args);
    return new ClientRequest({ ...options, href: undefined, _defaultAgent: module().globalAgent }, callback);
  }
  return { request, get: (...args) => request(...args).end() };
}
