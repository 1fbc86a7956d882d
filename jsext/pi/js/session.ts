// The members of pi and ctx that act on the session.

import { sessionManager } from "./entries.ts";
import { emit, inquire, promptOptions } from "./events.ts";
import { host } from "./host.ts";
import type { Content, ExtensionContext, Message, ToolResult } from "./types.ts";

interface State {
  mode: string;
  hasUI: boolean;
  idle: boolean;
  pending: boolean;
  trusted: boolean;
  thinking: string;
  tokens: number;
  contextWindow: number;
}

interface Delivery {
  deliverAs?: "steer" | "followUp" | "nextTurn";
  triggerTurn?: boolean;
  expandPromptTemplates?: boolean;
}

interface Replacement {
  setup?(manager: typeof sessionManager): unknown;
  withSession?(ctx: ExtensionContext): unknown;
}

/** What a tool's definition has that only extensions read. */
interface Declared {
  exposure?: string;
  annotations?: object;
  outputSchema?: object;
  namespace?: object;
}

function listTools(active: boolean): object[] {
  return host.call<{ name: string }[]>("tools.list", { active }).map((tool) => {
    const { exposure = "direct", annotations, outputSchema, namespace } = host.definition<Declared>(tool.name) ?? {};
    return { ...tool, exposure, annotations, outputSchema, namespace };
  });
}

const state = (): State => host.call<State>("session.state");
const append = (entry: object): void => void host.call("session.append", entry);

function sendMessage(message: Partial<Message>, how: Delivery = {}): void {
  const { customType, content = [], display = false, details } = message;
  host.call("session.send", { ...how, message: { role: "custom", customType, content, display, details } });
}

function sendUserMessage(content: string | Content[], how: Delivery = {}): void {
  host.call("session.send", { ...how, triggerTurn: true, message: { role: "user", content } });
}

export const api = {
  sendMessage: () => sendMessage,
  sendUserMessage: () => sendUserMessage,
  appendEntry: () => (customType: string, data?: unknown) => append({ type: "custom", customType, data }),
  appendUsage: () => (record: object) => append({ ...record, type: "usage" }),
  setLabel: () => (targetId: string, label?: string) => append({ type: "label", targetId, label }),
  getSessionName: () => sessionManager.getSessionName,
  setSessionName: () => (name: string) => {
    append({ type: "session_info", name });
    void emit({ type: "session_info_changed", name: name || undefined });
  },
  getSettings: () => () => host.call<object>("session.settings"),
  getActiveTools: () => () => host.call<{ name: string }[]>("tools.list", { active: true }).map(({ name }) => name),
  getAllTools: () => () => listTools(false),
  setActiveTools: () => (names: string[]) => host.call("tools.activate", names),
  setModel: () => (model: { provider: string; id: string }) =>
    host.request<boolean>("session.setModel", `${model.provider}/${model.id}`),
  getThinkingLevel: () => () => state().thinking,
  setThinkingLevel: () => (level: string) => host.call("session.setThinking", level),
};

/** Goes on from another entry, or from nothing, under the same session id. The old branch stays in the journal. */
async function moveTo(ctx: ExtensionContext, entryId: string | null, reason: string, how: Replacement = {}) {
  await emit({ type: "session_shutdown", reason });
  try {
    await host.request("session.branch", { entryId, fresh: reason === "new" });
    await how.setup?.(sessionManager);
  } finally {
    await emit({ type: "session_start", reason });
  }
  await how.withSession?.(Object.assign(host.context(ctx.signal), { sendMessage, sendUserMessage }));
  return { cancelled: false };
}

/** A user's message is left out, so that it can be put differently. */
function departure(entryId: string, keep: boolean): string | null {
  const entry = sessionManager.getEntry(entryId);
  if (!entry) throw new Error(`The session has no entry ${entryId}`);
  return !keep && (entry.message as Message | undefined)?.role === "user" ? entry.parentId : entryId;
}

const cancelled = { cancelled: true };
/** How many calls each tool's ctx has made, so that a call that runs again gives its own the same ids. The rest share a count. */
const nestedCalls = new WeakMap<object, number>();

function nestedId(ctx: ExtensionContext): string {
  const caller = ctx.toolCallId ? ctx : nestedCalls;
  nestedCalls.set(caller, (nestedCalls.get(caller) ?? 0) + 1);
  return `${ctx.toolCallId ?? "call"}/${nestedCalls.get(caller)}`;
}

export const context = {
  mode: () => state().mode,
  hasUI: () => state().hasUI,
  thinkingLevel: () => state().thinking,
  isIdle: () => () => state().idle,
  hasPendingMessages: () => () => state().pending,
  isProjectTrusted: () => () => state().trusted,
  abort: () => () => host.call("session.abort"),
  // The process may serve others, so an extension cannot end it.
  shutdown: () => () => {},
  // The model's work waits for a tool, which therefore cannot wait for the work.
  waitForIdle: (ctx: ExtensionContext) => async () => {
    if (!ctx.toolCallId) await host.request("session.waitForIdle");
  },
  reload: () => () => host.request("session.reload"),
  getSystemPrompt: () => () => host.call<string>("prompt.current"),
  getSystemPromptOptions: () => promptOptions,
  tools: () => listTools(true),

  getContextUsage: () => () => {
    const { tokens, contextWindow } = state();
    return contextWindow > 0 ? { tokens, contextWindow, percent: (100 * tokens) / contextWindow } : undefined;
  },

  compact:
    () =>
    (how: { customInstructions?: string; onComplete?(result: unknown): void; onError?(error: Error): void } = {}) => {
      const done = host.request<unknown>("session.compact", how.customInstructions ?? "");
      void done.then(how.onComplete, how.onError ?? (() => {}));
    },

  executeTool:
    (ctx: ExtensionContext) =>
    async (name: string, args: unknown, how: { signal?: AbortSignal; onUpdate?(update: unknown): void } = {}) => {
      const parent = ctx.toolCallId as string | undefined;
      const toolCall = { type: "toolCall", id: nestedId(ctx), name, arguments: args ?? {} };
      const exposure = host.definition<Declared>(name)?.exposure;
      const call = { ...toolCall, parent, evenInactive: exposure === "codemode" || exposure === "deferred" };
      const result: ToolResult =
        exposure === "model-only"
          ? { content: [{ type: "text", text: `Only the model can call ${name}.` }], isError: true }
          : await host.request<ToolResult, unknown>("tools.execute", call, how.signal ?? ctx.signal, how.onUpdate);
      return { ...result, toolCall, result };
    },

  newSession: (ctx: ExtensionContext) => async (how?: Replacement) =>
    (await inquire({ type: "session_before_switch", reason: "new" }))?.cancel
      ? cancelled
      : moveTo(ctx, null, "new", how),

  fork:
    (ctx: ExtensionContext) =>
    async (entryId: string, how: Replacement & { position?: "before" | "at" } = {}) => {
      const { position = "before" } = how;
      const target = departure(entryId, position === "at");
      const answer = await inquire({ type: "session_before_fork", entryId, position });
      return answer?.cancel ? cancelled : moveTo(ctx, target, "fork", how);
    },

  navigateTree:
    () =>
    async (targetId: string, how: { summarize?: boolean; label?: string } = {}) => {
      if (how.summarize) throw new Error("ctx.navigateTree with summarize is not supported by primed");
      const [oldLeafId, newLeafId] = [sessionManager.getLeafId(), departure(targetId, false)];
      const preparation = { targetId, oldLeafId, userWantsSummary: false, label: how.label };
      if ((await inquire({ type: "session_before_tree", preparation }))?.cancel) return cancelled;
      await host.request("session.branch", { entryId: newLeafId });
      if (how.label) append({ type: "label", targetId, label: how.label });
      await emit({ type: "session_tree", newLeafId, oldLeafId });
      return { cancelled: false };
    },
};
