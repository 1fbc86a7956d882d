// Where sockets and servers are, as their callers name it.

import type { Loose } from "./callable.ts";
import { working } from "./cwd.ts";
import { coded, invalidValue, wrongType } from "./errors.ts";

declare const native: { ipVersion(text: string): number };

export type Address = { address: string; family: string; port: number };
export type Found = { address: string; family: number };

export const isIP = (text: unknown): number => native.ipVersion(String(text));
export const isIPv4 = (text: unknown): boolean => isIP(text) === 4;
export const isIPv6 = (text: unknown): boolean => isIP(text) === 6;

/** Go gives an object's members in any order. */
export const ordered = (at?: Address): Address | undefined =>
  at && { address: at.address, family: at.family, port: at.port };

/** Reads the arguments of connect and listen: options, a path, or a port and a host, and last a callback. */
export function readArguments(args: Loose[]): [options: Loose, callback?: () => void] {
  const [first, second] = args;
  const callback = typeof args.at(-1) === "function" ? args.at(-1) : undefined;
  if (typeof first === "object" && first !== null) return [first, callback];
  if (typeof first === "string" && !(Number(first) >= 0)) return [{ path: first }, callback];
  const port = first === callback ? undefined : first;
  return [{ port, host: typeof second === "string" ? second : undefined }, callback];
}

export function toPort(port: unknown): number {
  const number = typeof port === "string" && port.trim() !== "" ? Number(port) : port;
  if (typeof number === "number" && number === (number & 0xffff)) return number;
  throw coded(RangeError, "ERR_SOCKET_BAD_PORT", `Port should be >= 0 and < 65536. Received ${String(port)}.`);
}

/** A name that begins with NUL is in Linux's abstract namespace, and is no file. */
export function socketPath(path: unknown): string {
  if (typeof path !== "string") throw wrongType("options.path", "of type string", path);
  if (path.startsWith("\0")) return path;
  if (path.includes("\0")) throw invalidValue("options.path", JSON.stringify(path));
  return path.startsWith("/") ? path : `${working.folder}/${path}`;
}

declare const require: (name: string) => Loose;

/** Gives at least one address of host. An IP address is its own, and loads no resolver. */
export function resolve(host: string, { lookup, family, hints }: Loose = {}): Promise<Found[]> {
  if (isIP(host)) return Promise.resolve([{ address: host, family: isIP(host) }]);
  return new Promise((found, failed) => {
    const find = lookup ?? require("node:dns").lookup;
    find(host, { family, hints, all: true }, (error: Error | null, answer: string | Found[]) => {
      if (error) return failed(error);
      const addresses = Array.isArray(answer) ? answer.map((entry) => entry.address) : [answer];
      if (addresses.length > 0 && addresses.every(isIP)) {
        found(addresses.map((address) => ({ address, family: isIP(address) })));
      } else failed(coded(TypeError, "ERR_INVALID_IP_ADDRESS", `Invalid IP address: ${addresses}`));
    });
  });
}
