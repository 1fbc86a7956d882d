// A request as a server gets it, or a response as a client does.

import type { Loose } from "./callable.ts";
import { type Done, pull } from "./conduit.ts";
import { type Head, reset, type Socket, type Wire } from "./http-socket.ts";
import { Readable } from "./stream-readable.ts";

/** Emitted when the whole message has arrived, though it may not have been read. */
export const ARRIVED = Symbol("arrived");

/** The headers of which only the first value counts. */
const SINGLE = new Set(
  `age authorization content-length content-type etag expires from host if-modified-since if-unmodified-since
  last-modified location max-forwards proxy-authorization referer retry-after server user-agent`.split(/\s+/),
);

export class IncomingMessage extends Readable {
  httpVersion = "1.1";
  httpVersionMajor = 1;
  httpVersionMinor = 1;
  method: string | null = null;
  url = "";
  statusCode: number | null = null;
  statusMessage: string | null = null;
  headers: Record<string, string | string[]> = {};
  headersDistinct: Record<string, string[]> = Object.create(null);
  rawHeaders: string[] = [];
  trailers = {};
  rawTrailers = [];
  complete = false;
  aborted = false;
  req?: object;

  constructor(public socket: Socket) {
    super();
  }

  get connection(): Socket {
    return this.socket;
  }

  setTimeout(millis: number, callback?: () => void): this {
    this.socket.setTimeout(millis);
    return callback ? this.on("timeout", callback) : this;
  }

  /** Leaving a loop over a request early keeps the connection, so that it can still be answered. */
  override [Symbol.asyncIterator](): AsyncGenerator<Loose> {
    return this.iterator({ destroyOnReturn: this.method === null });
  }

  override _read(): void {
    const { socket } = this;
    if (this.complete || !socket?.wire) return;
    pull(socket.wire as Wire, {
      get destroyed() {
        return socket.destroyed;
      },
      destroy: () => socket.destroy(),
      push: (chunk) => {
        socket.touch();
        if (chunk) this.push(chunk);
        else complete(this);
      },
    });
  }

  override _destroy(error: Error | null, done: Done): void {
    if (!this.readableEnded || !this.complete) {
      this.aborted = true;
      this.emit("aborted");
      this.socket?.destroy(error);
    }
    done(this.listenerCount("error") > 0 ? error : null);
  }
}

function complete(message: IncomingMessage): void {
  message.complete = true;
  message.push(null);
  message.emit(ARRIVED);
}

/** Starts to take in the body, as far as the message's buffer goes. */
export function receiveBody(message: IncomingMessage, head: Head): void {
  if (head.empty) complete(message);
  else message.read(0);
}

export const cutShort = (message: IncomingMessage): void => void message.destroy(reset("aborted"));

/** Fills in a message from a head that Go has found well formed. */
export function readHead<T extends IncomingMessage>(message: T, head: Head, isResponse: boolean): T {
  const [first, ...lines] = head.text
    .replace(/\r?\n[ \t]+/g, " ")
    .split(/\r?\n/)
    .slice(0, -1);
  const words = first.split(" ");
  if (isResponse) [message.statusCode, message.statusMessage] = [Number(words[1]), words.slice(2).join(" ")];
  else [message.method, message.url] = words;
  message.httpVersion = words[isResponse ? 0 : 2].slice("HTTP/".length);
  [message.httpVersionMajor, message.httpVersionMinor] = message.httpVersion.split(".").map(Number);
  const { headers, headersDistinct: all } = message;
  for (const line of lines) {
    const colon = line.indexOf(":");
    const [name, value] = [line.slice(0, colon), line.slice(colon + 1).replace(/^[ \t]+|[ \t]+$/g, "")];
    const key = name.toLowerCase();
    message.rawHeaders.push(name, value);
    all[key] ??= [];
    all[key].push(value);
  }
  for (const [key, values] of Object.entries(all)) {
    if (key === "set-cookie") headers[key] = [...values];
    else headers[key] = SINGLE.has(key) ? values[0] : values.join(key === "cookie" ? "; " : ", ");
  }
  return message;
}
