import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

/** The one way in which this reads the history. */
const READER: string = "NAME";

export default function (pi: ExtensionAPI) {
  let seen = 0;
  const count = (items: unknown[]) => {
    seen = items.length;
  };
  if (READER === "context") pi.on("context", (event) => count(event.messages));
  if (READER === "context_with_system") pi.on("context_with_system", (event) => count(event.messages));
  if (READER === "before_provider_request") pi.on("before_provider_request", (event) => count(event.payload.messages));
  if (READER === "getBranch") pi.on("turn_start", (_event, ctx) => count(ctx.sessionManager.getBranch()));
  pi.registerTool({ name: "seen", label: "Seen", description: "", parameters: {}, execute: async () => String(seen) });
}
