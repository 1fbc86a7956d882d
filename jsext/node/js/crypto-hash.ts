import { Buffer, encodingName } from "./buffer.ts";
import { bytesOf, type Data } from "./bytes.ts";
import type { Loose } from "./callable.ts";
import { coded, wrongType } from "./errors.ts";
import { Transform } from "./stream-duplex.ts";

type State = { readonly state: unique symbol };
declare const native: {
  hash(name: string): State;
  hmac(name: string, key: Uint8Array): State;
  update(state: State, data: Uint8Array): void;
  digest(state: State): ArrayBuffer;
  copy(state: State): State;
  equal(a: Uint8Array, b: Uint8Array): boolean;
};

export const getHashes = (): string[] =>
  "md5 sha1 sha224 sha256 sha3-224 sha3-256 sha3-384 sha3-512 sha384 sha512 sha512-224 sha512-256".split(" ");

function knownName(given: string): string | undefined {
  if (typeof given !== "string") throw wrongType("algorithm", "of type string", given);
  const name = given.toLowerCase().replace("rsa-", "").replace("sha-", "sha").replace("/", "-");
  return getHashes().includes(name) ? name : undefined;
}

export function digestName(given: string): string {
  const name = knownName(given);
  if (name) return name;
  throw coded(TypeError, "ERR_CRYPTO_INVALID_DIGEST", `Invalid digest: ${given}`);
}

/**
 * Makes a class's objects Transform streams when a stream's member is first used on them.
 * Few are ever used so, and the rest then load no streams.
 */
export function streamOnDemand(prototype: object, methods: (self: Loose) => object): void {
  const members = "on once addListener prependListener emit write end read pipe setEncoding destroy".split(" ");
  for (const name of [...members, "_readableState", "_writableState", Symbol.asyncIterator]) {
    Object.defineProperty(prototype, name, {
      configurable: true,
      get() {
        const own = Object.getOwnPropertyDescriptors(prototype);
        const kept = Object.entries(own).filter(([, member]) => !member.get);
        Object.setPrototypeOf(this, Object.create(Transform.prototype, Object.fromEntries(kept)));
        Reflect.apply(Transform, this, [methods(this)]);
        return this[name];
      },
    });
  }
}

export class Hash {
  #state: State;
  #result?: Buffer;

  constructor(state: State) {
    this.#state = state;
  }

  #open(): State {
    if (this.#result) throw coded(Error, "ERR_CRYPTO_HASH_FINALIZED", "Digest already called");
    return this.#state;
  }

  update(data: Data, encoding?: string): this {
    native.update(this.#open(), bytesOf(data, encoding));
    return this;
  }

  digest(encoding?: string): Buffer | string {
    this.#result = Buffer.from(native.digest(this.#open()));
    return encodingName(encoding) ? this.#result.toString(encoding) : this.#result;
  }

  copy(): Hash {
    return new Hash(native.copy(this.#open()));
  }

  static {
    // A stream's end leaves digest() still to be called.
    streamOnDemand(Hash.prototype, (self: Hash) => ({
      transform: (chunk: Data, _: string, done: () => void) => self.update(chunk) && done(),
      flush: (done: (error: null, sum: Buffer) => void) => done(null, Buffer.from(native.digest(self.#state))),
    }));
  }
}

export function createHash(algorithm: string): Hash {
  const name = knownName(algorithm);
  if (!name) throw new Error(`Digest method not supported: ${algorithm}`);
  return new Hash(native.hash(name));
}

export function createHmac(algorithm: string, key: Data): Hash {
  return new Hash(native.hmac(digestName(algorithm), bytesOf(key, "utf8", "key")));
}

export function timingSafeEqual(a: Data, b: Data): boolean {
  if (typeof a === "string" || typeof b === "string") throw wrongType("buf", "an instance of Buffer or TypedArray", "");
  const [first, second] = [bytesOf(a), bytesOf(b)];
  if (first.length === second.length) return native.equal(first, second);
  throw coded(RangeError, "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH", "Input buffers must have the same byte length");
}
