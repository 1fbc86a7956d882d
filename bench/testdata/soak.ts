import { readFile } from "node:fs/promises";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

const EDITION = "first edition";

export default function (pi: ExtensionAPI) {
  let seen = 0;
  pi.on("session_start", () => void setInterval(() => seen++, 1000));
  pi.on("context", (event) => ({ messages: event.messages.slice() }));
  pi.on("message_update", () => void seen++);
  pi.registerTool({
    name: "probe",
    label: "Probe",
    description: "Read a file and run a program.",
    parameters: Type.Object({}),
    async execute(_toolCallId, _params, signal, onUpdate, ctx) {
      onUpdate?.({ content: [{ type: "text", text: await readFile("server.sh", "utf8") }], details: {} });
      await pi.exec("true", [], { signal });
      pi.appendEntry("probe", { seen, entries: ctx.sessionManager.getEntries().length });
      return { content: [{ type: "text", text: EDITION }], details: {} };
    },
  });
}
