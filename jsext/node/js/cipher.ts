import { Buffer } from "./buffer.ts";
import { bytesOf, type Data } from "./bytes.ts";
import { streamOnDemand, timingSafeEqual } from "./crypto-hash.ts";
import { coded } from "./errors.ts";
import type { Callback } from "./stream-base.ts";
import { StringDecoder } from "./string_decoder.ts";

type Key = { readonly key: unique symbol };
type InPlace = (data: Uint8Array) => void;
declare const native: Record<string, (key: Key, iv: Buffer, encrypts: boolean) => InPlace> & {
  key(bytes: Buffer): Key;
  tag(key: Key, iv: Buffer, plain: Buffer, associated: Buffer, tag: Buffer): void;
};

const BLOCK = 16;

const badState = (call: string) => coded(Error, "ERR_CRYPTO_INVALID_STATE", `Invalid state for operation ${call}`);

function checkTagLength(length: number, fixed = length): void {
  if (length === fixed && [4, 8, 12, 13, 14, 15, 16].includes(length)) return;
  throw coded(TypeError, "ERR_CRYPTO_INVALID_AUTH_TAG", `Invalid authentication tag length: ${length}`);
}

/** AES in either direction. */
export class Cipher {
  #encrypts: boolean;
  #mode: string;
  #key: Key;
  #iv: Buffer;
  #apply: InPlace;
  #decoder?: StringDecoder;
  #done = false;
  // For CBC.
  #pads = true;
  #held = Buffer.alloc(0);
  // For GCM, whose tag is made from the whole message.
  #plain: Buffer[] = [];
  #associated: Buffer[] = [];
  #tag?: Buffer;
  #tagLength?: number;

  constructor(encrypts: boolean, algorithm: string, key: Data, iv: Data, options?: { authTagLength?: number }) {
    const [, bits, mode = "cbc"] = /^aes-?(128|192|256)(?:-(cbc|ctr|gcm))?$/.exec(algorithm.toLowerCase()) ?? [];
    if (!bits)
      throw coded(Error, "ERR_CRYPTO_UNKNOWN_CIPHER", `Unknown cipher: ${algorithm} is not supported by primed`);
    const secret = bytesOf(key, "utf8", "key");
    this.#iv = Buffer.from(bytesOf(iv ?? "", "utf8", "iv"));
    if (mode === "gcm" ? this.#iv.length === 0 : this.#iv.length !== BLOCK) {
      throw coded(TypeError, "ERR_CRYPTO_INVALID_IV", "Invalid initialization vector");
    }
    if (secret.length * 8 !== Number(bits)) throw coded(RangeError, "ERR_CRYPTO_INVALID_KEYLEN", "Invalid key length");
    this.#tagLength = options?.authTagLength;
    checkTagLength(this.#tagLength ?? BLOCK);
    this.#encrypts = encrypts;
    this.#mode = mode;
    this.#key = native.key(secret);
    this.#apply = native[mode](this.#key, this.#iv, encrypts);
  }

  update(data: Data, inputEncoding?: string, outputEncoding?: string): Buffer | string {
    if (this.#done) throw new Error("Trying to add data in unsupported state");
    const all = Buffer.concat([this.#held, bytesOf(data, inputEncoding)]);
    // The last block may be padding, so a decipher keeps it back.
    const spare = all.length % BLOCK || (!this.#encrypts && this.#pads && all.length > 0 ? BLOCK : 0);
    const output = all.subarray(0, this.#mode === "cbc" ? all.length - spare : all.length) as Buffer;
    this.#held = all.subarray(output.length) as Buffer;
    if (this.#mode === "gcm" && this.#encrypts) this.#plain.push(Buffer.from(output));
    this.#apply(output);
    if (this.#mode === "gcm" && !this.#encrypts) this.#plain.push(Buffer.from(output));
    return this.#decoding(outputEncoding)?.write(output) ?? output;
  }

  final(outputEncoding?: string): Buffer | string {
    if (this.#done) throw badState("final");
    this.#done = true;
    if (this.#mode === "gcm") this.#authenticate();
    const output = this.#mode === "cbc" ? this.#lastBlock() : Buffer.alloc(0);
    return this.#decoding(outputEncoding)?.end(output) ?? output;
  }

  #decoding(encoding?: string): StringDecoder | undefined {
    if (!encoding || encoding === "buffer") return undefined;
    this.#decoder ??= new StringDecoder(encoding);
    return this.#decoder;
  }

  #lastBlock(): Buffer {
    const held = this.#held;
    const block = this.#encrypts && this.#pads ? Buffer.alloc(BLOCK, BLOCK - held.length) : Buffer.from(held);
    if (block.length !== (this.#pads ? BLOCK : 0)) {
      throw coded(Error, "ERR_OSSL_WRONG_FINAL_BLOCK_LENGTH", "wrong final block length");
    }
    block.set(held);
    this.#apply(block);
    if (this.#encrypts || !this.#pads) return block;
    const padding = block[BLOCK - 1];
    if (padding < 1 || padding > BLOCK || block.subarray(-padding).some((byte) => byte !== padding)) {
      throw coded(Error, "ERR_OSSL_BAD_DECRYPT", "bad decrypt");
    }
    return block.slice(0, -padding);
  }

  #authenticate(): void {
    const tag = Buffer.alloc(this.#tag?.length ?? this.#tagLength ?? BLOCK);
    native.tag(this.#key, this.#iv, Buffer.concat(this.#plain.splice(0)), Buffer.concat(this.#associated), tag);
    if (this.#encrypts) this.#tag = tag;
    else if (!this.#tag || !timingSafeEqual(tag, this.#tag)) {
      throw new Error("Unsupported state or unable to authenticate data");
    }
  }

  setAutoPadding(pads = true): this {
    this.#pads = pads;
    return this;
  }

  setAAD(data: Data): this {
    if (this.#mode !== "gcm" || this.#done) throw badState("setAAD");
    this.#associated.push(Buffer.from(bytesOf(data)));
    return this;
  }

  getAuthTag(): Buffer {
    if (!this.#encrypts || !this.#tag) throw badState("getAuthTag");
    return Buffer.from(this.#tag);
  }

  setAuthTag(data: Data, encoding?: string): this {
    if (this.#mode !== "gcm" || this.#encrypts || this.#done || this.#tag) throw badState("setAuthTag");
    const tag = Buffer.from(bytesOf(data, encoding));
    checkTagLength(tag.length, this.#tagLength);
    this.#tag = tag;
    return this;
  }
}

streamOnDemand(Cipher.prototype, (self: Cipher) => ({
  transform: (chunk: Data, _: string, done: Callback) => done(null, self.update(chunk)),
  flush: (done: Callback) => done(null, self.final()),
}));
