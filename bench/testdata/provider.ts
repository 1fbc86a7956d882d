import { createAssistantMessageEventStream } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.registerProvider("scripted", {
    api: "scripted",
    baseUrl: "http://127.0.0.1",
    apiKey: "none",
    models: [{ id: "words", name: "Words", contextWindow: 1e9, maxTokens: 1e6 }],
    streamSimple() {
      const stream = createAssistantMessageEventStream();
      const block = { type: "text", text: "" };
      const partial = { role: "assistant", content: [block], stopReason: "stop" };
      (async () => {
        for (let i = 0; i < Number("SIZE"); i++) {
          const delta = await `word${i} `;
          block.text += delta;
          stream.push({ type: "text_delta", contentIndex: 0, delta, partial });
        }
        stream.push({ type: "done", reason: "stop", message: partial });
      })();
      return stream;
    },
  });
}
