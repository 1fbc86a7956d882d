import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

const EDITION = "first edition";

export default function (pi: ExtensionAPI) {
  let total = 0;
  pi.registerTool({
    name: "tally",
    label: "Tally",
    description: "Add to a running total.",
    parameters: Type.Object({ amount: Type.Integer({ minimum: 1, description: "How much to add" }) }),
    async execute(_toolCallId, { amount }) {
      total += amount;
      return { content: [{ type: "text", text: `${EDITION}, total=${total};` }], details: { total } };
    },
  });
}
