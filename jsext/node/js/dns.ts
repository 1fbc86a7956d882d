import promises from "node:dns/promises";
import { type Address, lookup as find, type Options } from "./dns/promises.ts";
import { wrongType } from "./errors.ts";

type Callback = (error: Error | null, address?: string | Address[], family?: number) => void;

function lookup(hostname: string, options: Options | Callback, callback?: Callback): void {
  const [how, done] = typeof options === "function" ? [undefined, options] : [options, callback];
  if (typeof done !== "function") throw wrongType("callback", "of type function", done);
  find(hostname, how).then(
    (found) => (Array.isArray(found) ? done(null, found) : done(null, found.address, found.family)),
    done,
  );
}

export default { lookup: Object.assign(lookup, { [Symbol.for("nodejs.util.promisify.custom")]: find }), promises };
