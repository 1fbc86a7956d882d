import { defineTool, type ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

export const tool = defineTool({
  name: "extension_name",
  label: "extension_name",
  // The model reads this to decide when to call the tool.
  description: "Count the words in a text.",
  parameters: Type.Object({
    text: Type.String({ description: "The text to count" }),
  }),
  async execute(_toolCallId, { text }, signal, onUpdate) {
    signal?.throwIfAborted();
    onUpdate?.({ content: [{ type: "text", text: "Counting" }] });
    const words = text.split(/\s+/).filter(Boolean).length;
    if (words === 0) return { content: [{ type: "text", text: "The text has no words." }], isError: true };
    return { content: [{ type: "text", text: `Words: ${words}` }], details: { words } };
  },
});

export default function (pi: ExtensionAPI) {
  pi.registerTool(tool);
}
