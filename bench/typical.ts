import fs from "node:fs";
import path from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";
import { Type } from "typebox";

export default function (pi: ExtensionAPI) {
  let total = 0;
  const read = (file: string) => (fs.existsSync(file) ? String(fs.readFileSync(file, "utf8")) : "");
  pi.on("session_start", (_event, ctx) =>
    ctx.ui.notify(`notes: ${read(path.join(ctx.cwd, "notes.txt")).length}`, "info"),
  );
  pi.on("tool_call", (event) => (event.toolName === "bash" ? { block: true, reason: "not here" } : undefined));
  pi.registerCommand("total", {
    description: "Show the total",
    handler: async (_args, ctx) => ctx.ui.notify(`${total}`, "info"),
  });
  pi.registerTool({
    name: "tally",
    label: "Tally",
    description: "Add to a running total.",
    parameters: Type.Object({ amount: Type.Integer({ minimum: 1 }) }),
    renderCall: ({ amount }) => new Text(`+${amount}`, 0, 0),
    async execute(_id, { amount }, _signal, _update, ctx) {
      const file = path.join(ctx.cwd, "notes.txt");
      total += amount;
      fs.writeFileSync(file, `total=${total};`);
      return { content: [{ type: "text", text: read(file) }], details: {} };
    },
  });
}
