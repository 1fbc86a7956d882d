// Hooks on pi-durable's built-in tasks, as handlers of pi's events.

import { contextOf, conversationId, lacking } from "./pi-durable-shared.ts";
import { Caller } from "./pi-durable-tool.ts";
import type { Context, DurableResult, Entry, Handlers } from "./pi-durable-types.ts";
import type { Message, ToolResult } from "./types.ts";

type Fields = Record<string, unknown>;
type Handler = (...args: unknown[]) => unknown;
type Adapter = (handler: Handler, event: never, context: Context) => Promise<unknown>;

interface CallEvent {
  toolCallId: string;
  toolName: string;
  input: Fields;
}

const lacked = "entries entry models readSignal snapshot";
const toolApi = (event: CallEvent) => new Caller(event.toolCallId).api("hook api", lacked);
const requestApi = () => lacking("hook api", `${lacked} memo taskId`, { conversationId, now: Date.now });
const callOf = (event: CallEvent) => ({
  type: "toolCall",
  id: event.toolCallId,
  name: event.toolName,
  arguments: event.input,
});

async function beforeTool(handler: Handler, event: CallEvent, context: Context) {
  type Answer = { arguments?: Fields; block?: string; sleep?: unknown };
  const answer = (await handler(callOf(event), toolApi(event), context)) as Answer | undefined;
  if (answer?.sleep) throw new Error("A sleep in beforeTool is not supported by primed");
  if (answer?.block !== undefined) return { block: true, reason: answer.block };
  if (answer?.arguments) event.input = answer.arguments;
  return undefined;
}

async function afterTool(handler: Handler, event: CallEvent & ToolResult, context: Context) {
  const { content, details, isError } = event;
  const result = { output: content, content, details, isError };
  const answer = (await handler(callOf(event), result, toolApi(event), context)) as DurableResult | undefined;
  if (!answer) return undefined;
  const changed = [answer.output, answer.content].find((blocks) => blocks && blocks !== content);
  return { content: changed ?? content, details: answer.details ?? null, isError: Boolean(answer.isError) };
}

async function beforeRequest(handler: Handler, { messages }: { messages: Message[] }, context: Context) {
  return handler({ messages }, requestApi(), context);
}

async function afterResponse(handler: Handler, { message }: { message: Message }, context: Context) {
  if (message.role === "assistant") await handler(message, requestApi(), context);
}

const adapters: Record<string, [event: string, Adapter] | undefined> = {
  "pi.tool beforeTool": ["tool_call", beforeTool],
  "pi.tool afterTool": ["tool_result", afterTool],
  "pi.generation beforeRequest": ["context", beforeRequest],
  "pi.generation afterResponse": ["message_end", afterResponse],
};

/** Returns what removes the handlers. Those for an extension's task are left to that task's runtime. */
export function attach({ pi }: Entry, task: string, handlers: Handlers): (() => void)[] {
  if (!task.startsWith("pi.")) return [];
  return Object.entries(handlers).flatMap(([name, handler]) => {
    if (!handler) return [];
    const found = adapters[`${task} ${name}`];
    if (!found) throw new Error(`pi-durable's hook ${name} of ${task} is not supported by primed`);
    const [event, adapt] = found;
    return pi.on(event, (payload: never, ctx) => adapt(handler.bind(handlers), payload, contextOf(ctx.signal)));
  });
}
