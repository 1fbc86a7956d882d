import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  let length = 0;
  pi.on("message_update", (event) => {
    if (event.assistantMessageEvent.type === "text_delta") length += event.assistantMessageEvent.delta.length;
  });
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant" || length !== Number("SIZE")) return;
    return { message: { ...message, content: [{ type: "text", text: "All done." }] } };
  });
}
