// Where a request goes and whom it trusts. Each request has a connection of its own.

import { callable, type Loose } from "./callable.ts";
import { lacking } from "./errors.ts";
import { EventEmitter } from "./events.ts";
import { hostPort, Socket, type Wire } from "./http-socket.ts";
import * as addresses from "./net-address.ts";
import { callBack, reworded } from "./system-errors.ts";

export type Options = Record<string, Loose>;
/** A servername asks for TLS. */
type Destination = Record<"network" | "address" | "localAddress", string> &
  Partial<Record<"servername" | "verify" | "ca" | "cert" | "key", string>>;
declare const native: { dial(to: Destination, signal: AbortSignal): Promise<Wire> };

const REFUSED = "lookup localPort blockList proxyEnv socket";
const REFUSED_FOR_TLS = `pfx passphrase crl checkServerIdentity secureContext secureProtocol secureOptions ciphers
  sigalgs ecdhCurve maxVersion pskCallback`;

const pem = (value: unknown): string => [value ?? []].flat().join("\n");

function trust(options: Options): Partial<Destination> {
  if (options.minVersion === "TLSv1.3") lacking('the request option minVersion: "TLSv1.3"')();
  const verify = options.rejectUnauthorized ?? process.env.NODE_TLS_REJECT_UNAUTHORIZED !== "0";
  return {
    servername: options.servername || options.host,
    verify: String(verify !== false),
    ca: options.ca ? `${pem(options.ca)}\n` : "", // an empty list trusts nobody
    cert: pem(options.cert),
    key: pem(options.key),
  };
}

export function connect(options: Options, secure: boolean): Socket {
  for (const name of `${REFUSED} ${secure ? REFUSED_FOR_TLS : ""}`.trim().split(/\s+/)) {
    if (options[name]) lacking(`the request option ${name}`)();
  }
  const { host, port, socketPath, family, localAddress } = options;
  const to: Destination = {
    network: socketPath ? "unix" : `tcp${String(family).match(/[46]$/) ?? ""}`,
    address: socketPath ? addresses.socketPath(socketPath) : hostPort(host, port),
    localAddress: (!socketPath && localAddress) || "",
    ...(secure && trust(options)),
  };
  const [socket, dialing] = [new Socket(), new AbortController()];
  if (secure) socket.encrypted = true;
  socket.once("close", () => dialing.abort());
  callBack(native.dial(to, dialing.signal), (error, wire) => {
    const where = socketPath ? { address: socketPath } : { address: host, port: Number(port) };
    if (error) return void socket.destroy(reworded(error, "connect", socketPath || `${host}:${port}`, where));
    socket.attach(wire as Wire);
    for (const name of secure ? ["connect", "secureConnect"] : ["connect"]) if (!socket.destroyed) socket.emit(name);
  });
  return socket;
}

class Methods extends EventEmitter {
  declare options: Options;
  declare protocol: string;
  declare defaultPort: number;

  createConnection(options: Options): Socket {
    return connect(options, false);
  }

  getName({ host, port, localAddress }: Options = {}): string {
    return `${host || "localhost"}:${port || ""}:${localAddress || ""}`;
  }

  /** There are no idle connections to close. */
  destroy(): void {}
}

for (const name of ["addRequest", "createSocket"]) {
  Reflect.set(Methods.prototype, name, lacking(`node:http.Agent's ${name}`));
}

export type Agent = Methods;
export const Agent = callable("Agent", Methods, (self, options?: Options) => {
  Reflect.apply(EventEmitter, self, []);
  const { keepAlive = false, keepAliveMsecs = 1000, maxSockets = Infinity, maxFreeSockets = 256 } = options ?? {};
  Object.assign(self, { defaultPort: 80, protocol: "http:", options: { ...options } });
  Object.assign(self, { keepAlive, keepAliveMsecs, maxSockets, maxFreeSockets });
  Object.assign(self, { requests: {}, sockets: {}, freeSockets: {} });
});

/** Refuses an agent that routes requests itself, as those for proxies do. */
export function checkAgent(agent: Loose): void {
  for (const name of ["addRequest", "createSocket"]) {
    if (agent[name] !== Reflect.get(Methods.prototype, name)) lacking(`an Agent with its own ${name}`)();
  }
}
