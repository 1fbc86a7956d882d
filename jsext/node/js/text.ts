import { coded, wrongType } from "./errors.ts";

declare const native: {
  knows(encoding: string): boolean;
  encode(text: string): ArrayBuffer;
  decode(data: Uint8Array, encoding: string, final: boolean, fatal: boolean): [text: string, taken: number] | null;
};

export type BufferSource = ArrayBuffer | ArrayBufferView;

/** Returns a view of the same memory, or undefined if value holds no bytes. */
export function viewOf(value: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return value instanceof ArrayBuffer ? new Uint8Array(value) : undefined;
}

export function joinBytes(parts: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

export class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(text: unknown = ""): Uint8Array<ArrayBuffer> {
    return new Uint8Array(native.encode(`${text}`));
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    if (typeof text !== "string") throw wrongType("src", "of type string", text);
    const fitting = this.encode(text.slice(0, target.length + 1)).subarray(0, target.length);
    const [taken, written] = native.decode(fitting, "utf-8", false, false) as [string, number];
    target.set(fitting.subarray(0, written));
    return { read: taken.length, written };
  }
}

function canonical(label: string): string {
  if (label === "utf-8" || label === "utf8" || label === "unicode-1-1-utf-8") return "utf-8";
  if (/^(utf-16|ucs-2|unicode)$/.test(label)) return "utf-16le";
  if (/^(latin1|l1|(us-)?ascii|iso[-_]?8859-?1)$/.test(label)) return "windows-1252";
  return label.replace(/^(x-)?cp(?=125\d$)/, "windows-").replace(/^iso_?8859-?|^latin(?=[234]$)/, "iso-8859-");
}

export class TextDecoder {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  /** The start of a character that the last chunk cut. */
  #rest?: Uint8Array;
  #begun = false;

  constructor(label = "utf-8", options?: { fatal?: boolean; ignoreBOM?: boolean }) {
    this.encoding = canonical(`${label}`.trim().toLowerCase());
    if (!native.knows(this.encoding)) {
      throw coded(RangeError, "ERR_ENCODING_NOT_SUPPORTED", `The "${label}" encoding is not supported by primed`);
    }
    this.fatal = Boolean(options?.fatal);
    this.ignoreBOM = Boolean(options?.ignoreBOM);
  }

  decode(input: BufferSource = new Uint8Array(), options?: { stream?: boolean }): string {
    let data = viewOf(input);
    if (!data) throw wrongType("input", "an instance of ArrayBuffer or ArrayBufferView", input);
    if (this.#rest) data = joinBytes([this.#rest, data]);
    const final = !options?.stream;
    const decoded = native.decode(data, this.encoding, final, this.fatal);
    const begun = this.#begun;
    this.#rest = decoded && decoded[1] < data.length ? data.slice(decoded[1]) : undefined;
    if (!decoded) {
      const message = `The encoded data was not valid for encoding ${this.encoding}`;
      throw coded(TypeError, "ERR_ENCODING_INVALID_ENCODED_DATA", message);
    }
    const text = decoded[0];
    this.#begun = !final && (begun || text !== "");
    return !begun && !this.ignoreBOM && text[0] === "\ufeff" ? text.slice(1) : text;
  }
}

export function btoa(data: unknown): string {
  const text = `${data}`;
  if (/[\u0100-\uffff]/.test(text)) throw new DOMException("Invalid character", "InvalidCharacterError");
  return Buffer.from(text, "latin1").toString("base64");
}

export function atob(data: unknown): string {
  let digits = `${data}`.replace(/[\t\n\f\r ]/g, "");
  if (digits.length % 4 === 0)
    digits = digits.slice(0, digits.endsWith("==") ? -2 : digits.endsWith("=") ? -1 : undefined);
  if (/[^A-Za-z0-9+/]/.test(digits)) throw new DOMException("Invalid character", "InvalidCharacterError");
  if (digits.length % 4 === 1) {
    throw new DOMException("The string to be decoded is not correctly encoded.", "InvalidCharacterError");
  }
  return Buffer.from(digits, "base64").toString("latin1");
}
