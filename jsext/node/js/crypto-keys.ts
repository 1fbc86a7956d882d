// Key derivation.
import { Buffer } from "./buffer.ts";
import { bytesOf, type Data } from "./bytes.ts";
import type { Loose } from "./callable.ts";
import { digestName } from "./crypto-hash.ts";
import { checkFunction, coded, inRange, outOfRange, throwLater } from "./errors.ts";

type Work = { readonly work: unique symbol };
declare const native: {
  pbkdf2(secret: Buffer, salt: Buffer, rounds: number, length: number, digest: string): Work;
  scrypt(secret: Buffer, salt: Buffer, cost: number, blockSize: number, parallelism: number, length: number): Work;
  hkdf(digest: string, secret: Buffer, salt: Buffer, info: Buffer, length: number): Work;
  now(work: Work): ArrayBuffer;
  soon(work: Work): Promise<ArrayBuffer>;
};

const MAX_KEY = 2 ** 24;
const MAX_MEMORY = 2 ** 30;
/** scrypt cannot be stopped once begun, so N × r × p is kept to some seconds' worth. */
const MAX_SCRYPT_WORK = 2 ** 24;

/** Copies, since the work may go on while the script changes its own bytes. */
const own = (data: Data): Buffer => Buffer.from(bytesOf(data));

const plans = {
  pbkdf2(secret: Data, salt: Data, rounds: number, length: number, digest: string): Work {
    if (inRange("iterations", rounds, 2 ** 31 - 1) < 1) throw outOfRange("iterations", 1, 2 ** 31 - 1, rounds);
    return native.pbkdf2(own(secret), own(salt), rounds, inRange("keylen", length, MAX_KEY), digestName(digest));
  },
  scrypt(secret: Data, salt: Data, length: number, options: Record<string, number> = {}): Work {
    const cost = options.N || options.cost || 16384;
    const size = options.r || options.blockSize || 8;
    const lanes = options.p || options.parallelization || 1;
    const fits = 128 * size * (cost + lanes + 2) <= Math.min(options.maxmem || 2 ** 25, MAX_MEMORY);
    if (!fits || cost < 2 || cost & (cost - 1) || size < 1 || lanes < 1) {
      throw coded(
        RangeError,
        "ERR_CRYPTO_INVALID_SCRYPT_PARAMS",
        `Invalid scrypt params${fits ? "" : ": memory limit exceeded"}`,
      );
    }
    inRange("N * r * p", cost * size * lanes, MAX_SCRYPT_WORK);
    return native.scrypt(own(secret), own(salt), cost, size, lanes, inRange("keylen", length, MAX_KEY));
  },
  hkdf(digest: string, secret: Data, salt: Data, info: Data, length: number): Work {
    return native.hkdf(digestName(digest), own(secret), own(salt), own(info), inRange("length", length, MAX_KEY));
  },
};

export type Derivation = keyof typeof plans;

const plan = (name: Derivation, args: unknown[]): Work => (plans[name] as Loose)(...args);
const shaped = (name: Derivation, key: ArrayBuffer) => (name === "hkdf" ? key : Buffer.from(key));

export function deriveSync(name: Derivation, args: unknown[]): unknown {
  return shaped(name, native.now(plan(name, args)));
}

export function derive(name: Derivation, args: Loose[]): void {
  const callback = args.pop();
  checkFunction("callback", callback);
  native
    .soon(plan(name, args))
    .then((key) => void callback(null, shaped(name, key)), callback)
    .catch(throwLater);
}
