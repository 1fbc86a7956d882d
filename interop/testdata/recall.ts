// Lets a scripted call use what an earlier one returned: {{PATTERN}} in an argument
// becomes the pattern's first match. It also writes down the messages that extensions sent.
import { writeFileSync } from "node:fs";

export default function (pi) {
  let results = "";
  pi.on("tool_result", ({ content }) => {
    results += `${content.map((part) => part.text).join("\n")}\n`;
  });
  pi.on("tool_call", ({ input }) => {
    for (const [name, value] of Object.entries(input)) {
      if (typeof value !== "string") continue;
      input[name] = value.replace(/{{(.+?)}}/g, (_, pattern) => results.match(pattern)[0]);
    }
  });
  pi.on("agent_end", (_, ctx) => {
    const sent = ctx.sessionManager.getEntries().filter(({ type }) => type === "custom_message");
    writeFileSync("sent.json", JSON.stringify(sent.map(({ customType, details }) => ({ customType, details }))));
  });
}
