import { tag } from "./pairs.ts";
import { joinBytes, TextDecoder, TextEncoder, viewOf } from "./text.ts";
import { ReadableStream } from "./web-readable.ts";

/** Returns a blob's own memory, which the caller must not change. */
export let contentOf: (blob: Blob) => Uint8Array<ArrayBuffer>;

export class Blob {
  readonly #content: Uint8Array<ArrayBuffer>;
  readonly #type: string;

  static {
    contentOf = (blob) => blob.#content;
  }

  constructor(parts: Iterable<unknown> = [], options?: { type?: string }) {
    const bytesOf = (part: unknown) =>
      part instanceof Blob ? part.#content : (viewOf(part) ?? new TextEncoder().encode(`${part}`));
    this.#content = joinBytes(Array.from(parts, bytesOf));
    const type = `${options?.type ?? ""}`;
    this.#type = /[^ -~]/.test(type) ? "" : type.toLowerCase();
  }

  get size(): number {
    return this.#content.length;
  }

  get type(): string {
    return this.#type;
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this.#content.subarray(start, end)], { type });
  }

  async bytes(): Promise<Uint8Array> {
    return this.#content.slice();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.#content.slice().buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(this.#content);
  }

  stream(): ReadableStream<Uint8Array> {
    return ReadableStream.from<Uint8Array>(this.size ? [this.#content.slice()] : []);
  }
}

export class File extends Blob {
  readonly #name: string;
  readonly #lastModified: number;

  constructor(parts: Iterable<unknown>, name: string, options?: { type?: string; lastModified?: number }) {
    super(parts, options);
    this.#name = `${name}`;
    this.#lastModified = Number(options?.lastModified ?? Date.now());
  }

  get name(): string {
    return this.#name;
  }

  get lastModified(): number {
    return this.#lastModified;
  }
}

tag({ Blob, File });
