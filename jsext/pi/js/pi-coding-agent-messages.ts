// Turning a session's entries into messages, and messages into text.

import { contextEntries, messagesOf, pathTo, project } from "./entries.ts";
import { contentText } from "./pi-ai.ts";
import type { AgentMessage, AssistantMessage, Message, Usage } from "./pi-ai-types.ts";
import { startOf } from "./pi-coding-agent-text.ts";
import type { Entry } from "./types.ts";

export const CURRENT_SESSION_VERSION = 3;

export { messagesOf as sessionEntryToContextMessages };

/** A leafId of null means before the first entry, and none the last entry. */
function branchOf(entries: Entry[], leafId?: string | null): Entry[] {
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  return leafId === null ? [] : pathTo(byId.get(leafId ?? "") ?? entries.at(-1), byId);
}

export const buildContextEntries = (entries: Entry[], leafId?: string | null): Entry[] =>
  contextEntries(branchOf(entries, leafId));

export function buildSessionContext(entries: Entry[], leafId?: string | null) {
  const branch = branchOf(entries, leafId);
  let model: { provider: string; modelId: string } | null = null;
  for (const { type, provider, modelId, message } of branch) {
    const reply = message as AssistantMessage | undefined;
    if (type === "model_change") model = { provider: String(provider), modelId: String(modelId) };
    else if (reply?.role === "assistant") model = { provider: reply.provider, modelId: reply.model };
  }
  const thinkingLevel = branch.findLast((entry) => entry.type === "thinking_level_change")?.thinkingLevel ?? "off";
  const messages = project(contextEntries(branch)).messages as unknown as AgentMessage[];
  return { messages, thinkingLevel: String(thinkingLevel), model };
}

export const getLatestCompactionEntry = (entries: Entry[]): Entry | null =>
  entries.findLast((entry) => entry.type === "compaction") ?? null;

/** Skips the lines that are not JSON. */
export function parseSessionEntries(content: string): Entry[] {
  return content.split("\n").flatMap((line) => {
    try {
      return [JSON.parse(line.trim())];
    } catch {
      return [];
    }
  });
}

function asModelMessage(message: AgentMessage): Message[] {
  const fromUser = (text: string): Message[] => [
    { role: "user", content: [{ type: "text", text }], timestamp: message.timestamp },
  ];
  switch (message.role) {
    case "custom":
      if (typeof message.content === "string") return fromUser(message.content);
      return [{ role: "user", content: message.content, timestamp: message.timestamp }];
    case "compactionSummary":
      return fromUser(`This summary stands for the conversation so far:\n\n<summary>\n${message.summary}\n</summary>`);
    case "branchSummary":
      return fromUser(`This summary stands for a branch that was left:\n\n<summary>\n${message.summary}\n</summary>`);
    case "bashExecution": {
      const status = message.exitCode ? `\n[Exit code ${message.exitCode}]` : "";
      return message.excludeFromContext ? [] : fromUser(`$ ${message.command}\n${message.output}${status}`);
    }
  }
  return ["system", "user", "assistant", "toolResult"].includes(message.role) ? [message] : [];
}

export const convertToLlm = (messages: AgentMessage[]): Message[] => messages.flatMap(asModelMessage);

const MAX_RESULT_CHARS = 2000;

function transcribe(message: Message): string[] {
  if (message.role === "assistant") {
    const calls = message.content
      .filter((block) => block.type === "toolCall")
      .map(({ name, arguments: args }) => {
        const pairs = Object.keys(args).map((key) => `${key}=${JSON.stringify(args[key])}`);
        return `${name}(${pairs.join(", ")})`;
      });
    const spoke = message.content.some((block) => block.type === "text");
    return [
      ...(spoke ? [`[Assistant]: ${contentText(message.content)}`] : []),
      ...(calls.length > 0 ? [`[Assistant tool calls]: ${calls.join("; ")}`] : []),
    ];
  }
  const text = message.role === "user" || message.role === "toolResult" ? contentText(message.content, "") : "";
  if (!text) return [];
  if (message.role === "user") return [`[User]: ${text}`];
  const excess = text.length - MAX_RESULT_CHARS;
  const note = excess > 0 ? `\n\n[... ${excess} more characters truncated]` : "";
  return [`[Tool result]: ${startOf(text, MAX_RESULT_CHARS)}${note}`];
}

export const serializeConversation = (messages: Message[]): string => messages.flatMap(transcribe).join("\n\n");

const CHARS_PER_TOKEN = 4;
const IMAGE_CHARS = 4800;

function charsOf(message: AgentMessage): number {
  if ("summary" in message) return message.summary.length;
  if (message.role === "bashExecution")
    return message.excludeFromContext ? 0 : message.command.length + message.output.length;
  if (typeof message.content === "string") return message.content.length;
  let chars = 0;
  for (const block of message.content ?? []) {
    if (block.type === "image") chars += IMAGE_CHARS;
    else if (block.type === "toolCall") chars += (block.name + JSON.stringify(block.arguments)).length;
    else chars += (block.type === "text" ? block.text : block.thinking)?.length ?? 0;
  }
  return chars;
}

export const estimateTokens = (message: AgentMessage): number => Math.ceil(charsOf(message) / CHARS_PER_TOKEN);

export const calculateContextTokens = (usage: Usage): number =>
  usage.totalTokens || usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
