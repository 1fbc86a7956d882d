import type { Loose } from "./callable.ts";
import { Agent } from "./http-agent.ts";
import { ClientRequest, requesters } from "./http-client.ts";
import { IncomingMessage } from "./http-incoming.ts";
import { OutgoingMessage, validateHeaderName, validateHeaderValue } from "./http-outgoing.ts";
import { ServerResponse } from "./http-response.ts";
import { Server } from "./http-server.ts";
import { METHODS, STATUS_CODES } from "./http-status.ts";

const http: Record<string, unknown> & { globalAgent: Agent } = {
  ...requesters(() => http),
  Agent,
  globalAgent: new Agent({ keepAlive: true, timeout: 5000 }),
  ClientRequest,
  IncomingMessage,
  OutgoingMessage,
  Server,
  ServerResponse,
  createServer: (...args: Loose[]): Server => new Server(...args),
  METHODS,
  STATUS_CODES,
  maxHeaderSize: 16384,
  validateHeaderName,
  validateHeaderValue,
};

export default http;
