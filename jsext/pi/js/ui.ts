// ctx.ui, and the members of pi that only a terminal has a use for.

import { emit } from "./events.ts";
import { host } from "./host.ts";
import { theme } from "./theme.ts";
import type { ExtensionContext } from "./types.ts";

interface DialogOptions {
  signal?: AbortSignal;
  /** In milliseconds. */
  timeout?: number;
}

interface Question {
  kind: "confirm" | "select" | "input" | "editor";
  title: string;
  message?: string;
  options?: string[];
}

const nothing = (): undefined => undefined;
const optional = (text: unknown): string | undefined =>
  text === undefined || text === null ? undefined : String(text);

let waiting = 0;
let outermost: object = {};

/** Tells handlers when the first of any overlapping dialogs opens, and when the last closes. */
async function announced<Answer>(kind: string, title: string | undefined, wait: () => Promise<Answer>) {
  if (waiting++ === 0) {
    outermost = { reason: "ui_prompt", kind, ...(title ? { title } : {}) };
    announce("ui_prompt_start");
  }
  try {
    return await wait();
  } finally {
    if (--waiting === 0) announce("ui_prompt_end");
  }
}

function announce(type: string): void {
  const event = { type, ...outermost };
  if (host.registered("event", type).length > 0) queueMicrotask(() => void emit(event));
}

/** Resolves to undefined if nobody answers before the timeout, the dialog's signal, or an abort of the work that ctx belongs to. */
async function ask<Answer>(ctx: ExtensionContext, question: Question, how?: DialogOptions) {
  const signal = AbortSignal.any([ctx.signal, how?.signal].filter((one) => one !== undefined && one !== null));
  if (!ctx.hasUI || signal.aborted) return undefined;
  const timeout = Math.min(Math.ceil(Number(how?.timeout) || 0), 2 ** 31);
  const title = optional(question.title) ?? "";
  const dialog = { ...question, title, message: optional(question.message), timeout };
  return announced(question.kind, title, () => host.request<Answer | undefined>("ui.ask", dialog, signal));
}

const withoutContext = {
  notify(message: string, level?: string): void {
    host.call("ui.notify", { message: String(message), level: optional(level) });
  },
  setStatus(key: string, text?: string): void {
    host.call("ui.status", { key: String(key), text: optional(text) });
  },
  setWidget(key: string, content?: unknown, how?: { placement?: string }): void {
    if (typeof content === "function") return; // a component, which needs a terminal
    const lines = content === undefined || content === null ? undefined : [content].flat().map(String);
    host.call("ui.widget", { key: String(key), lines, placement: optional(how?.placement) });
  },
  onTerminalInput: () => nothing,
  getEditorText: () => "",
  getToolsExpanded: () => false,
  getAllThemes: () => [],
  setTheme: () => ({ success: false, error: "primed has one theme" }),
  getTheme: nothing,
  getEditorComponent: nothing,
  setEditorComponent: nothing,
  setEditorText: nothing,
  pasteToEditor: nothing,
  addAutocompleteProvider: nothing,
  setWorkingMessage: nothing,
  setWorkingVisible: nothing,
  setWorkingIndicator: nothing,
  setHiddenThinkingLabel: nothing,
  setToolsExpanded: nothing,
  setFooter: nothing,
  setHeader: nothing,
  setTitle: nothing,
};

export const context = {
  ui(ctx: ExtensionContext): unknown {
    ctx.ui = {
      ...withoutContext,
      get theme() {
        return theme;
      },
      confirm: async (title: string, message?: string, how?: DialogOptions) =>
        (await ask<boolean>(ctx, { kind: "confirm", title, message }, how)) ?? false,
      select: async (title: string, options: string[], how?: DialogOptions) => {
        const index = await ask<number>(ctx, { kind: "select", title, options: options.map(String) }, how);
        return index === undefined ? undefined : options[index];
      },
      input: (title: string, message?: string, how?: DialogOptions) =>
        ask<string>(ctx, { kind: "input", title, message }, how),
      editor: (title: string, message?: string) => ask<string>(ctx, { kind: "editor", title, message }),
      custom: async () => (ctx.hasUI ? announced("custom", undefined, async () => undefined) : undefined),
    };
    return ctx.ui;
  },
};

export const api = {
  registerShortcut: () => nothing,
  registerMessageRenderer: () => nothing,
  registerEntryRenderer: () => nothing,
  registerToolRenderer: () => nothing,
  registerMarkdownTransformer: () => nothing,
};
