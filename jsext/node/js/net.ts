import type { Loose } from "./callable.ts";
import { isIP, isIPv4, isIPv6, readArguments } from "./net-address.ts";
import { Server } from "./net-server.ts";
import { Socket } from "./net-socket.ts";

function connect(...args: Loose[]): Socket {
  const [options, callback] = readArguments(args);
  const socket = new Socket(options);
  if (options.timeout) socket.setTimeout(options.timeout);
  return socket.connect(options, callback);
}

const createServer = (options?: Loose, onConnection?: Loose): Server => new Server(options, onConnection);

export default {
  connect,
  createConnection: connect,
  createServer,
  Server,
  Socket,
  Stream: Socket,
  isIP,
  isIPv4,
  isIPv6,
};
