// What a client's request and a server's response share: headers, and the framing of a body.

import { bytesOf } from "./bytes.ts";
import type { Loose } from "./callable.ts";
import type { Done } from "./conduit.ts";
import { coded, lacking } from "./errors.ts";
import type { Socket } from "./http-socket.ts";
import { Writable } from "./stream-writable.ts";
import { callBack } from "./system-errors.ts";

type Value = string | number | string[];

export function validateHeaderName(name: string, label = "Header name"): void {
  if (typeof name === "string" && /^[\w!#$%&'*+.^`|~-]+$/.test(name)) return;
  throw coded(TypeError, "ERR_INVALID_HTTP_TOKEN", `${label} must be a valid HTTP token ["${name}"]`);
}

export function validateHeaderValue(name: string, value: unknown): void {
  if (value === undefined) {
    throw coded(TypeError, "ERR_HTTP_INVALID_HEADER_VALUE", `Invalid value "undefined" for header "${name}"`);
  }
  if (/[^\t\x20-\x7e\x80-\xff]/.test(String(value))) {
    throw coded(TypeError, "ERR_INVALID_CHAR", `Invalid character in header content ["${name}"]`);
  }
}

export function checkUnsent(message: OutgoingMessage, verb: string): void {
  if (!message.headersSent) return;
  throw coded(Error, "ERR_HTTP_HEADERS_SENT", `Cannot ${verb} headers after they are sent to the client`);
}

/** Sets headers from an object, a list of pairs, or a list of names and values in turn. */
export function setAll(message: OutgoingMessage, headers: Loose): void {
  if (!Array.isArray(headers)) {
    for (const name of Object.keys(headers ?? {})) message.setHeader(name, headers[name]);
    return;
  }
  const flat = Array.isArray(headers[0]) ? headers.flat() : headers;
  for (let i = 0; i < flat.length; i += 2) message.removeHeader(flat[i]);
  for (let i = 0; i < flat.length; i += 2) message.appendHeader(flat[i], flat[i + 1]);
}

/** Bytes go to the socket as they are written. The Writable underneath only keeps count and order. */
export class OutgoingMessage extends Writable {
  socket!: Socket;
  /** The head, once it is settled. Packages read this and call _implicitHeader. */
  _header: string | null = null;
  _hasBody = true;
  chunkedEncoding = false;
  #headers = new Map<string, [name: string, value: Value]>();
  #headSent = false;
  /** The length of a body that was given whole. */
  #length?: number;

  constructor() {
    super({ autoDestroy: false });
  }

  get connection(): Socket {
    return this.socket;
  }

  get headersSent(): boolean {
    return this._header !== null;
  }

  get finished(): boolean {
    return this.writableEnded;
  }

  setHeader(name: string, value: Value): this {
    checkUnsent(this, "set");
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this.#headers.set(name.toLowerCase(), [name, value]);
    return this;
  }

  setHeaders(headers: Iterable<[string, Value]>): this {
    setAll(this, [...headers]);
    return this;
  }

  appendHeader(name: string, value: Value): this {
    validateHeaderValue(name, value);
    const old = this.getHeader(name);
    return this.setHeader(name, old === undefined ? value : ([old, value].flat() as string[]));
  }

  getHeader(name: string): Value | undefined {
    return this.#headers.get(name.toLowerCase())?.[1];
  }

  hasHeader(name: string): boolean {
    return this.#headers.has(name.toLowerCase());
  }

  removeHeader(name: string): void {
    checkUnsent(this, "remove");
    this.#headers.delete(name.toLowerCase());
  }

  getHeaderNames(): string[] {
    return [...this.#headers.keys()];
  }

  getRawHeaderNames(): string[] {
    return [...this.#headers.values()].map(([name]) => name);
  }

  getHeaders(): Record<string, Value> {
    const headers = Object.create(null);
    for (const [key, [, value]] of this.#headers) headers[key] = value;
    return headers;
  }

  _implicitHeader(): void {
    lacking("a bare node:http.OutgoingMessage")();
  }

  /** Settles the head, with those defaults that were not set. framed says to announce how the body ends. */
  _storeHeader(firstLine: string, defaults: Record<string, string>, framed: boolean): void {
    const lines = [firstLine];
    for (const [key, [name, value]] of this.#headers) {
      const values = [value].flat();
      for (const one of key === "cookie" ? [values.join("; ")] : values) lines.push(`${name}: ${one}`);
    }
    for (const name of Object.keys(defaults)) if (!this.hasHeader(name)) lines.push(`${name}: ${defaults[name]}`);
    this.chunkedEncoding = /\bchunked\b/i.test(String(this.getHeader("transfer-encoding")));
    if (framed && !this.hasHeader("content-length") && !this.hasHeader("transfer-encoding")) {
      this.chunkedEncoding = this.#length === undefined;
      lines.push(this.chunkedEncoding ? "Transfer-Encoding: chunked" : `Content-Length: ${this.#length}`);
    }
    this._header = `${lines.join("\r\n")}\r\n\r\n`;
  }

  flushHeaders(): void {
    if (!this._header) this._implicitHeader();
    if (!this.#headSent) this.socket.send(this._header as string);
    this.#headSent = true;
  }

  override write(chunk: unknown, encoding?: Loose, callback?: Done): boolean {
    if (typeof encoding === "function") return this.#write(chunk, undefined, encoding);
    return this.#write(chunk, encoding, callback);
  }

  #write(chunk: Loose, encoding?: string, callback?: Done): boolean {
    if (chunk === null || this.destroyed) return super.write(chunk, encoding, callback);
    const bytes = bytesOf(chunk, encoding || "utf8", "chunk");
    if (this.writableEnded) {
      const error = coded(Error, "ERR_STREAM_WRITE_AFTER_END", "write after end");
      queueMicrotask(() => {
        callback?.(error);
        this.emit("error", error);
      });
      return false;
    }
    this.flushHeaders();
    if (this._hasBody && bytes.length > 0) {
      const parts = this.chunkedEncoding ? [`${bytes.length.toString(16)}\r\n`, bytes, "\r\n"] : [bytes];
      for (const part of parts) this.socket.send(part);
    }
    return super.write(bytes, undefined, callback);
  }

  override end(...args: Loose[]): this {
    const callback = args.find((arg) => typeof arg === "function");
    const [chunk, encoding] = args.map((arg) => (arg === callback ? undefined : arg));
    const body = chunk ? bytesOf(chunk, encoding || "utf8", "chunk") : undefined;
    this.#length = body?.length ?? 0;
    if (body) this.#write(body);
    if (!this.writableEnded && !this.destroyed) {
      this.flushHeaders();
      if (this.chunkedEncoding && this._hasBody) this.socket.send("0\r\n\r\n");
    }
    return super.end(callback);
  }

  override _writev(_writes: unknown, done: Done): void {
    this._final(done);
  }

  override _final(done: Done): void {
    callBack(this.socket.sent, () => done());
  }

  addTrailers(): void {
    lacking("node:http's addTrailers")();
  }

  setTimeout(millis: number, callback?: () => void): this {
    this.socket.setTimeout(millis);
    return callback ? this.once("timeout", callback) : this;
  }
}
