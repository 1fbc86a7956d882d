import { Blob, contentOf } from "./blob.ts";
import { type FormData, readForm, writeForm } from "./form-data.ts";
import type { Headers } from "./headers.ts";
import { joinBytes, TextDecoder, TextEncoder, viewOf } from "./text.ts";
import { isDisturbed, ReadableStream } from "./web-readable.ts";

type Stream = ReadableStream<Uint8Array>;

/** The content of a message. One that has bytes can be sent again, and gets its stream only when asked. */
export class Content {
  #taken = false;

  constructor(
    readonly bytes?: Uint8Array,
    private made?: Stream,
  ) {}

  get stream(): Stream {
    if (!this.made) {
      this.made = ReadableStream.from<Uint8Array>(this.bytes?.length ? [this.bytes.slice()] : []);
      if (this.#taken) this.made.getReader().cancel();
    }
    return this.made;
  }

  get used(): boolean {
    return this.#taken || (this.made !== undefined && isDisturbed(this.made));
  }

  #check(): void {
    if (this.used || this.made?.locked) throw new TypeError("Body is unusable: Body has already been read");
  }

  /** Moves the content to a new owner. */
  take(): Content {
    this.#check();
    this.#taken = true;
    return new Content(this.bytes, this.made);
  }

  clone(): Content {
    this.#check();
    if (this.bytes) return new Content(this.bytes);
    const [kept, given] = this.stream.tee();
    this.made = kept;
    return new Content(undefined, given);
  }
}

function bytesOf(body: unknown): [bytes: Uint8Array, type: string] {
  const kind = (body as Record<symbol, unknown>)[Symbol.toStringTag];
  if (kind === "FormData") return bytesOf(writeForm(body as FormData));
  if (kind === "Blob" || kind === "File") return [contentOf(body as Blob), (body as Blob).type];
  const view = viewOf(body);
  if (view) return [view.slice(), ""];
  const type = kind === "URLSearchParams" ? "application/x-www-form-urlencoded" : "text/plain";
  return [new TextEncoder().encode(`${body}`), `${type};charset=UTF-8`];
}

/** Reads what a script gave as a body, and puts its type in headers unless they have one. */
export function contentFrom(body: unknown, headers: Headers): Content | undefined {
  if (body == null) return undefined;
  if (typeof body === "object" && Symbol.asyncIterator in body) {
    if (!(body instanceof ReadableStream)) return new Content(undefined, ReadableStream.from(encoded(body as never)));
    if (body.locked || isDisturbed(body)) throw new TypeError("Response body object should not be disturbed or locked");
    return new Content(undefined, body);
  }
  const [bytes, type] = bytesOf(body);
  if (type && !headers.has("content-type")) headers.set("content-type", type);
  return new Content(bytes);
}

async function* encoded(chunks: AsyncIterable<unknown>): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) yield bytesOf(chunk)[0];
}

export function mustBeBytes(chunk: unknown): Uint8Array {
  if (chunk instanceof Uint8Array) return chunk;
  throw new TypeError("Received non-Uint8Array chunk");
}

export let contentIn: (message: Body) => Content | undefined;

/** The common part of Request and Response. */
export class Body {
  readonly #headers: Headers;
  readonly #content?: Content;

  static {
    contentIn = (message) => message.#content;
  }

  constructor(headers: Headers, content?: Content) {
    [this.#headers, this.#content] = [headers, content];
  }

  get headers(): Headers {
    return this.#headers;
  }

  get body(): Stream | null {
    return this.#content?.stream ?? null;
  }

  get bodyUsed(): boolean {
    return this.#content?.used ?? false;
  }

  async #read(): Promise<Uint8Array<ArrayBuffer>> {
    const content = this.#content?.take();
    if (!content || content.bytes) return joinBytes(content?.bytes ? [content.bytes] : []);
    const [reader, parts] = [content.stream.getReader(), [] as Uint8Array[]];
    for (let read = await reader.read(); !read.done; read = await reader.read()) parts.push(mustBeBytes(read.value));
    return joinBytes(parts);
  }

  bytes(): Promise<Uint8Array> {
    return this.#read();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.#read()).buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(await this.#read());
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  async blob(): Promise<Blob> {
    return new Blob([await this.#read()], { type: this.#headers.get("content-type")?.replaceAll("; ", ";") });
  }

  async formData(): Promise<FormData> {
    return readForm(await this.#read(), this.#headers.get("content-type") ?? "");
  }
}
