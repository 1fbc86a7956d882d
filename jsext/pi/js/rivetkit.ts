// rivetkit: starting installs the agents' extensions into the session. No server is started.

import { host } from "./host.ts";
import { installAll } from "./pi-durable-install.ts";
import { lacking, loading } from "./pi-durable-shared.ts";
import { Agent } from "./rivet-pi.ts";

export function setup({ use }: { use: Record<string, unknown> }) {
  const agents = Object.entries(use).map(([name, agent]) => {
    if (agent instanceof Agent) return agent;
    throw new Error(`Actor ${name} does not come from pi(), and other actors are not supported by primed`);
  });
  function start(): void {
    const entry = loading();
    if (!entry) throw new Error("start() must be called while the extension loads");
    host.register(entry.path, "durable-start", entry.path, null, undefined);
    for (const { model, registry } of agents) {
      if (model) host.register(entry.path, "default-model", model, null, undefined);
      if (registry) installAll(entry, registry);
    }
  }
  return lacking("setup()", "handler serve", { start });
}
