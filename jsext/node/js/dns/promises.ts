// Finding a host's addresses, as the system would. Queries for records are not here.
import { wrongType } from "../errors.ts";

/** Gives the addresses with spaces between, or "" and the failure's code. */
declare const native: { lookup(host: string): Promise<{ addresses: string; code?: string }> };

export interface Address {
  address: string;
  family: number;
}
export type Options = number | { family?: number | string; all?: boolean };

const familyOf = (address: string): number => (address.includes(":") ? 6 : 4);

export async function lookup(hostname: string, options?: Options): Promise<Address | Address[]> {
  if (typeof hostname !== "string") throw wrongType("hostname", "of type string", hostname);
  const { family = 0, all = false } = typeof options === "number" ? { family: options } : (options ?? {});
  const wanted = Number(String(family).replace("IPv", ""));
  const { addresses, code = "ENOTFOUND" } = await native.lookup(hostname);
  const found = (addresses.match(/\S+/g) ?? [])
    .map((address) => ({ address, family: familyOf(address) }))
    .filter((one) => !wanted || one.family === wanted || one.address === hostname);
  if (found.length > 0) return all ? found : found[0];
  throw Object.assign(new Error(`getaddrinfo ${code} ${hostname}`), { code, syscall: "getaddrinfo", hostname });
}

export default { lookup };
