import { callable } from "./callable.ts";
import { connect, type Options, Agent as PlainAgent } from "./http-agent.ts";
import { requesters } from "./http-client.ts";
import type { Socket } from "./http-socket.ts";

class Methods extends PlainAgent {
  override createConnection(options: Options): Socket {
    return connect(options, true);
  }
}

const Agent = callable("Agent", Methods, (self, options?: Options) => {
  Reflect.apply(PlainAgent, self, [options]);
  Object.assign(self, { defaultPort: 443, protocol: "https:" });
});

const https: Record<string, unknown> & { globalAgent: PlainAgent } = {
  ...requesters(() => https),
  Agent,
  globalAgent: new Agent({ keepAlive: true, timeout: 5000 }),
};

export default https;
