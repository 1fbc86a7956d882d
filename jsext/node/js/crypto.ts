import { Buffer } from "./buffer.ts";
import { bytesOf, type Data } from "./bytes.ts";
import { Cipher } from "./cipher.ts";
import * as hashing from "./crypto-hash.ts";
import { derive, deriveSync } from "./crypto-keys.ts";
import { checkFunction, coded, inRange, wrongType } from "./errors.ts";
import { crypto, fill } from "./webcrypto.ts";

type Callback<T> = (error: null, value: T) => void;
type CipherArgs = [algorithm: string, key: Data, iv: Data, options?: { authTagLength?: number }];

/** Gives a value to the callback if there is one, and else returns it. */
function deliver<T>(value: T, callback?: Callback<T>): T | undefined {
  if (callback === undefined) return value;
  checkFunction("callback", callback);
  setImmediate(callback, null, value);
}

function randomBytes(size: number, callback?: Callback<Buffer>): Buffer | undefined {
  return deliver(fill(Buffer.alloc(size)), callback);
}

function randomFillSync<T extends Exclude<Data, string>>(target: T, offset = 0, size?: number): T {
  const [bytes, unit] = [bytesOf(target), (target as Uint8Array).BYTES_PER_ELEMENT ?? 1];
  const rest = bytes.subarray(inRange("offset", offset * unit, bytes.length));
  fill(size === undefined ? rest : rest.subarray(0, inRange("size", size * unit, rest.length)));
  return target;
}

function randomFill(target: Uint8Array, ...rest: unknown[]): void {
  const callback = rest.pop() as Callback<unknown>;
  checkFunction("callback", callback);
  deliver(randomFillSync(target, ...(rest as number[])), callback);
}

function randomInt(...args: unknown[]): number | undefined {
  const callback = typeof args.at(-1) === "function" ? (args.pop() as Callback<number>) : undefined;
  const [min, max] = (args[1] === undefined ? [0, args[0]] : args) as number[];
  if (!Number.isSafeInteger(min)) throw wrongType("min", "a safe integer", min);
  if (!Number.isSafeInteger(max)) throw wrongType("max", "a safe integer", max);
  const range = max - min;
  if (range < 1 || range >= 2 ** 48) {
    throw coded(
      RangeError,
      "ERR_OUT_OF_RANGE",
      `The value of "max" is out of range. It must be above "min", by less than 2 ** 48`,
    );
  }
  for (;;) {
    const drawn = fill(new Uint8Array(6)).reduce((sum, byte) => sum * 256 + byte, 0);
    // A draw from the last, partial lap would favour low numbers.
    if (drawn < 2 ** 48 - (2 ** 48 % range)) return deliver(min + (drawn % range), callback);
  }
}

export default {
  createHash: (algorithm: string) => hashing.createHash(algorithm),
  createHmac: (algorithm: string, key: Data) => hashing.createHmac(algorithm, key),
  hash: (algorithm: string, data: Data, encoding = "hex") =>
    hashing.createHash(algorithm).update(data).digest(encoding),
  getHashes: () => hashing.getHashes(),
  timingSafeEqual: (a: Data, b: Data) => hashing.timingSafeEqual(a, b),
  createCipheriv: (...args: CipherArgs) => new Cipher(true, ...args),
  createDecipheriv: (...args: CipherArgs) => new Cipher(false, ...args),
  getCiphers: () => [128, 192, 256].flatMap((bits) => ["cbc", "ctr", "gcm"].map((mode) => `aes-${bits}-${mode}`)),
  pbkdf2: (...args: unknown[]) => derive("pbkdf2", args),
  pbkdf2Sync: (...args: unknown[]) => deriveSync("pbkdf2", args),
  scrypt: (...args: unknown[]) => derive("scrypt", args),
  scryptSync: (...args: unknown[]) => deriveSync("scrypt", args),
  hkdf: (...args: unknown[]) => derive("hkdf", args),
  hkdfSync: (...args: unknown[]) => deriveSync("hkdf", args),
  randomBytes,
  randomFill,
  randomFillSync,
  randomInt,
  randomUUID: () => crypto.randomUUID(),
  getRandomValues: (array: ArrayBufferView) => crypto.getRandomValues(array),
  get webcrypto() {
    return crypto;
  },
  get subtle() {
    return crypto.subtle;
  },
};
