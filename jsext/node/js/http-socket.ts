// The connection under HTTP messages, with the members of net.Socket that describe and end it.

import type { Conduit } from "./conduit.ts";
import { coded } from "./errors.ts";
import { EventEmitter } from "./events.ts";
import { type Address, ordered } from "./net-address.ts";
import { callBack, reworded } from "./system-errors.ts";

/** last says that the peer will close after this message, and empty that it has no body. */
export type Head = { text: string; last: boolean; empty: boolean };
export type Wire = Conduit & {
  local?: Address;
  remote?: Address;
  /** Reads a request, or the response to a method. Gives undefined if the peer has hung up. */
  head(answering: string): Promise<Head | undefined>;
};

/** How long a destroyed socket may go on with earlier writes, which Node would have made at once. */
const LINGER_MILLIS = 1000;

export const reset = (message: string): Error => coded(Error, "ECONNRESET", message);
export const hostPort = (host: string, port: number | string): string =>
  host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;

export class Socket extends EventEmitter {
  wire?: Wire;
  connecting = true;
  destroyed = false;
  readable = true;
  writable = true;
  /** As in Node, it counts what is queued too. */
  bytesWritten = 0;
  errored?: Error;
  encrypted?: boolean;
  timeout?: number;
  localAddress?: string;
  localPort?: number;
  remoteAddress?: string;
  remotePort?: number;
  remoteFamily?: string;
  #timer?: ReturnType<typeof setTimeout>;
  #queued: Uint8Array[] = [];
  #open = (): void => {};
  /** Settles when all that was sent has been written, or has failed. */
  sent = new Promise<void>((resolve) => {
    this.#open = resolve;
  });

  attach(wire: Wire): void {
    if (this.destroyed) return void wire.close();
    this.wire = wire;
    this.connecting = false;
    const { local, remote } = wire;
    [this.localAddress, this.localPort] = [local?.address, local?.port];
    [this.remoteAddress, this.remotePort, this.remoteFamily] = [remote?.address, remote?.port, remote?.family];
    this.#open();
  }

  /** Queues bytes, or text in Latin-1. What is queued together is written together. */
  send(data: Uint8Array | string): void {
    if (!this.writable || data.length === 0) return;
    this.bytesWritten += data.length;
    if (this.#queued.push(typeof data === "string" ? Buffer.from(data, "latin1") : data) > 1) return;
    this.#inTurn((wire) => wire.write(Buffer.concat(this.#queued.splice(0))));
  }

  #inTurn(step: (wire: Wire) => Promise<void>): void {
    this.sent = this.sent
      .then(() => this.wire && step(this.wire))
      .then(
        () => this.touch(),
        (error) => void this.destroy(reworded(error, "write")),
      );
  }

  nextHead(answering: string, take: (head?: Head) => void): void {
    callBack((this.wire as Wire).head(answering), (error, head) => {
      if (this.destroyed) return;
      this.touch();
      if (error) this.destroy(reworded(error, "read"), answering ? "" : rejection(error));
      else take(head);
    });
  }

  /** Notes activity, which puts off the timeout. */
  touch(): void {
    this.#timer?.refresh();
  }

  setTimeout(millis: number, callback?: () => void): this {
    this.timeout = millis;
    clearTimeout(this.#timer);
    if (millis > 0 && !this.destroyed) this.#timer = setTimeout(() => this.emit("timeout"), millis);
    return callback ? this.once("timeout", callback) : this;
  }

  end(data: Uint8Array | string = ""): this {
    this.send(typeof data === "string" ? Buffer.from(data) : data);
    if (this.writable) this.#inTurn((wire) => wire.finish());
    this.writable = false;
    return this;
  }

  destroy(error?: Error | null, farewell = ""): this {
    if (this.destroyed) return this;
    if (farewell) this.end(farewell);
    this.destroyed = true;
    this.readable = this.writable = this.connecting = false;
    this.errored = error ?? undefined;
    clearTimeout(this.#timer);
    this.#open();
    const limit = setTimeout(() => this.wire?.close(), LINGER_MILLIS);
    callBack(this.sent, () => {
      if (farewell) return; // to close on unread input would reset the connection before the peer has read it
      clearTimeout(limit);
      this.wire?.close();
    });
    queueMicrotask(() => {
      if (error && this.listenerCount("error") > 0) this.emit("error", error);
      this.emit("close", Boolean(error));
    });
    return this;
  }

  address(): object {
    return { ...ordered(this.wire?.local) };
  }

  write(): never {
    throw new Error("writing to the socket of an HTTP message is not supported by primed");
  }
}

// Go sets no delay and keep-alive on every connection, and no socket keeps primed running.
for (const name of ["setNoDelay", "setKeepAlive", "ref", "unref", "cork", "uncork"]) {
  Reflect.set(Socket.prototype, name, function (this: Socket) {
    return this;
  });
}

/** What a server answers to a request that it could not read. */
function rejection({ code = "" }: Error & { code?: string }): string {
  if (!code.startsWith("HPE_")) return "";
  const status = code === "HPE_HEADER_OVERFLOW" ? "431 Request Header Fields Too Large" : "400 Bad Request";
  return `HTTP/1.1 ${status}\r\nConnection: close\r\n\r\n`;
}
