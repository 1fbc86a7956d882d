// Many of pi's sessions in one process, through its SDK. They share the models, and each loads the extensions.
import { parseArgs } from "node:util";
import { createAgentSession, ModelRuntime } from "@earendil-works/pi-coding-agent";
import { serve } from "./serve.mts";

const { values } = parseArgs({ allowPositionals: true, options: { socket: { type: "string", default: "" } } });
const modelRuntime = await ModelRuntime.create();

serve(values.socket, async () => {
  const { session } = await createAgentSession({ modelRuntime });
  return async (prompt) => {
    await session.prompt(prompt);
    return session.getLastAssistantText() ?? "";
  };
});
