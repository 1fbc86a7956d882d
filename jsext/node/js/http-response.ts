import type { Loose } from "./callable.ts";
import type { Done } from "./conduit.ts";
import { coded } from "./errors.ts";
import type { IncomingMessage } from "./http-incoming.ts";
import { checkUnsent, OutgoingMessage, setAll, validateHeaderValue } from "./http-outgoing.ts";
import { STATUS_CODES } from "./http-status.ts";

export class ServerResponse extends OutgoingMessage {
  statusCode = 200;
  statusMessage?: string;
  sendDate = true;
  shouldKeepAlive = true;
  _keepAliveTimeout = 0;

  constructor(public req: IncomingMessage) {
    super();
    this.socket = req.socket;
    this._hasBody = req.method !== "HEAD";
  }

  writeHead(statusCode: number, reason?: Loose, headers?: Loose): this {
    checkUnsent(this, "write");
    const status = statusCode | 0;
    if (status < 100 || status > 999) {
      throw coded(RangeError, "ERR_HTTP_INVALID_STATUS_CODE", `Invalid status code: ${statusCode}`);
    }
    this.statusCode = status;
    this.statusMessage = typeof reason === "string" ? reason : this.statusMessage || STATUS_CODES[status] || "unknown";
    validateHeaderValue("statusMessage", this.statusMessage);
    setAll(this, typeof reason === "string" ? headers : (headers ?? reason));
    if (status < 200 || status === 204 || status === 304) this._hasBody = false;
    const modern = this.req.httpVersion !== "1.0";
    if (!modern || /\bclose\b/i.test(String(this.getHeader("connection")))) this.shouldKeepAlive = false;
    const defaults: Record<string, string> = this.sendDate ? { Date: new Date().toUTCString() } : {};
    defaults.Connection = this.shouldKeepAlive ? "keep-alive" : "close";
    if (this.shouldKeepAlive && this._keepAliveTimeout && !this.hasHeader("connection")) {
      defaults["Keep-Alive"] = `timeout=${Math.floor(this._keepAliveTimeout / 1000)}`;
    }
    this._storeHeader(`HTTP/1.1 ${status} ${this.statusMessage}`, defaults, this._hasBody && modern);
    return this;
  }

  writeContinue(): void {
    this.socket.send("HTTP/1.1 100 Continue\r\n\r\n");
  }

  override _implicitHeader(): void {
    this.writeHead(this.statusCode);
  }

  override _destroy(error: Error | null, done: Done): void {
    if (!this.writableFinished) this.socket.destroy(error);
    done();
  }
}
