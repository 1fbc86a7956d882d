// Go's sockets and listeners, with their failures in Node's words.

import type { Conduit } from "./conduit.ts";
import { type Address, type Found, socketPath } from "./net-address.ts";
import { reworded, type SystemError } from "./system-errors.ts";

export type Connection = Conduit & {
  /** Writes what the system takes without waiting, and gives the count. */
  writeNow(data: Uint8Array): number;
  /** The rest are TCP's alone. */
  local?: Address;
  remote?: Address;
  setNoDelay?(on: boolean): void;
  setKeepAlive?(on: boolean, seconds: number): void;
  resetOnClose?(): void;
};

type Listener = { address?: Address; accept(): Promise<Connection>; close(): void };

/** A path, or else an IP address and a port. */
export type Place = { path?: string; address?: string; port?: number };
export type Origin = { localAddress?: string; localPort?: number };

declare const native: {
  dial(to: object, from: object, milliseconds: number, signal: AbortSignal): Promise<Connection>;
  listen(at: object, ipv6Only: boolean, forHTTP: boolean): Listener;
};

/** How long an address is tried when the host has another. */
const ATTEMPT_MS = 250;
/** The wait for a server of our own, which may have only the port in common with the one that answered. */
const ARRIVAL_MS = 50;

/** For each port or path that this realm listens at, the connections to it that it has yet to accept. */
const expected = new Map<unknown, Set<() => void>>();

const endpoint = ({ path, address = "", port = 0 }: Place) => ({
  Path: path ? socketPath(path) : "",
  IP: address,
  Port: port,
});

const subject = ({ path, address, port }: Place) => path ?? (port ? `${address}:${port}` : address);
const fields = ({ path, address, port }: Place) => (path ? { address: path } : { address, ...(port && { port }) });

/** As in Node, a server in the same script hears of the connection first, so that its client may close it at once. */
export async function dial(to: Place, from: Origin, signal: AbortSignal, limit = 0): Promise<Connection> {
  const target = endpoint(to);
  const queue = expected.get(target.Path || target.Port);
  let arrive = () => {};
  const arrived = new Promise<void>((done) => {
    arrive = done;
  });
  queue?.add(arrive);
  try {
    const origin = endpoint({ address: from.localAddress, port: from.localPort });
    const connection = await native.dial(target, origin, limit, signal);
    if (queue) {
      const timer = setTimeout(arrive, ARRIVAL_MS);
      await arrived;
      clearTimeout(timer);
    }
    return connection;
  } catch (cause) {
    throw reworded(cause, "connect", subject(to), fields(to));
  } finally {
    queue?.delete(arrive);
  }
}

/** Tries each address in turn. */
export async function dialAny(hosts: Found[], port: number, from: Origin, signal: AbortSignal): Promise<Connection> {
  const errors: SystemError[] = [];
  for (const { address } of hosts) {
    try {
      return await dial({ address, port }, from, signal, errors.length < hosts.length - 1 ? ATTEMPT_MS : 0);
    } catch (error) {
      errors.push(error as SystemError);
    }
  }
  throw errors.length === 1 ? errors[0] : Object.assign(new AggregateError(errors), { code: errors[0].code });
}

export type Listening = Listener & { admitted(): void };

/** Call admitted once the script has been told of an accepted connection, which for HTTP is a Wire. */
export function listen(at: Place, ipv6Only: boolean, forHTTP: boolean): Listening {
  const target = endpoint(at);
  let listener: Listener;
  try {
    listener = native.listen(target, ipv6Only, forHTTP);
  } catch (cause) {
    const place = { ...at, address: at.address ?? "::" };
    const error = reworded(cause, "listen", "", { ...fields(place), ...(at.path && { port: -1 }) });
    error.message = `listen ${(cause as Error).message.replace(/, listen$/, "")} ${subject(place)}`;
    throw error;
  }
  const [key, queue] = [target.Path || listener.address?.port, new Set<() => void>()];
  expected.set(key, queue);
  return {
    ...listener,
    admitted() {
      const [first] = queue;
      if (queue.delete(first)) first();
    },
    close() {
      expected.delete(key);
      listener.close();
    },
  };
}
