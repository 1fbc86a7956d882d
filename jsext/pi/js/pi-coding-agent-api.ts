// The typings of pi, ctx and a tool's definition.

import type { sessionManager } from "./entries.ts";
import type { ExecOptions, ExecResult } from "./exec.ts";
import type { modelRegistry } from "./models.ts";
import type { AgentMessage, CustomMessage, Model, ThinkingLevel, Usage } from "./pi-ai-types.ts";
import type { ExtensionEventResults, ExtensionEvents } from "./pi-coding-agent-events.ts";
import type { Theme } from "./pi-coding-agent-ui.ts";
import type { Provider, ProviderConfig } from "./providers.ts";
import type { Static, TSchema } from "./typebox.ts";
import type { Content, ToolResult } from "./types.ts";

export type { Content, ExecOptions, ExecResult, ProviderConfig };

type Fields = Record<string, unknown>;
type Awaitable<T> = T | Promise<T>;
type Rendered = string | { render(width: number): string[] };
type DialogOptions = { signal?: AbortSignal; timeout?: number };
type Outcome = Promise<{ cancelled: boolean }>;
type Replacement = { setup?(manager: SessionManager): unknown; withSession?(ctx: ExtensionCommandContext): unknown };

// biome-ignore lint/suspicious/noExplicitAny: what a terminal would give, and primed never does
type Terminal = any;
type Stored<Type, Members> = { type: Type; id: string; parentId: string | null; timestamp: string } & Members;

export type SessionMessageEntry = Stored<"message", { message: AgentMessage }>;
export type CustomEntry<Data = unknown> = Stored<"custom", { customType: string; data?: Data }>;
export type CompactionEntry = Stored<"compaction", { summary: string; firstKeptEntryId: string; tokensBefore: number }>;
export type SessionEntry =
  | SessionMessageEntry
  | CustomEntry
  | CompactionEntry
  | Stored<"custom_message", Omit<CustomMessage, "role" | "timestamp">>
  | Stored<"branch_summary", { summary: string; fromId: string }>
  | Stored<"model_change", { provider: string; modelId: string }>
  | Stored<"thinking_level_change", { thinkingLevel: string }>
  | Stored<"label", { targetId: string; label?: string }>
  | Stored<"session_info", { name?: string }>;

interface EntryReaders {
  getEntries(): SessionEntry[];
  getBranch(fromId?: string | null): SessionEntry[];
  getEntry(id: string): SessionEntry | undefined;
  getLeafEntry(): SessionEntry | undefined;
}

export type SessionManager = Omit<typeof sessionManager, keyof EntryReaders> & EntryReaders;
export type SlashCommandInfo = { name: string; description?: string; source: string; sourceInfo: SourceInfo };
export type SourceInfo = { path: string; source: string; scope: string; origin: string; baseDir?: string };
export type ModelRegistry = typeof modelRegistry;
export type AgentToolResult<Details = unknown> = ToolResult<Details> & { usage?: Usage };
export type AgentToolUpdateCallback<Details = unknown> = (update: AgentToolResult<Details>) => void;
export type ToolRenderResultOptions = { expanded: boolean; isPartial: boolean };
export type ToolInfo = { name: string; description: string; parameters: TSchema; sourceInfo: SourceInfo };
export type ContextUsage = { tokens: number; contextWindow: number; percent: number };

/** A dialog that no client can answer returns at once, with undefined or false. */
export interface ExtensionUIContext {
  readonly theme: Theme;
  notify(message: string, level?: "info" | "warning" | "error"): void;
  setStatus(key: string, text: string | undefined): void;
  setWidget(
    key: string,
    content: string[] | ((tui: Terminal, theme: Theme) => Rendered) | undefined,
    options?: Fields,
  ): void;
  select(title: string, choices: string[], options?: DialogOptions): Promise<string | undefined>;
  confirm(title: string, message: string, options?: DialogOptions): Promise<boolean>;
  input(title: string, placeholder?: string, options?: DialogOptions): Promise<string | undefined>;
  editor(title: string, prefill?: string): Promise<string | undefined>;
  // The rest are for a terminal, and do nothing.
  custom<T>(
    factory: (tui: Terminal, theme: Theme, keys: Terminal, done: (result: T) => void) => unknown,
    options?: Fields,
  ): Promise<T | undefined>;
  setTitle(title: string): void;
  setWorkingMessage(message?: string): void;
  setWorkingVisible(visible: boolean): void;
  setHiddenThinkingLabel(label?: string): void;
  setHeader(factory: ((tui: Terminal, theme: Theme) => unknown) | undefined): void;
  setFooter(factory: ((tui: Terminal, theme: Theme, data: Terminal) => unknown) | undefined): void;
  setEditorComponent(factory: ((tui: Terminal, theme: Terminal, keys: Terminal) => unknown) | undefined): void;
  setEditorText(text: string): void;
  pasteToEditor(text: string): void;
  getEditorText(): string;
  getEditorComponent(): undefined;
  addAutocompleteProvider(factory: Terminal): void;
  onTerminalInput(handler: (data: string) => unknown): () => void;
  setWorkingIndicator(options?: Fields): void;
  getToolsExpanded(): boolean;
  setToolsExpanded(expanded: boolean): void;
  getAllThemes(): { name: string }[];
  getTheme(name: string): Theme | undefined;
  setTheme(theme: string | Theme): { success: boolean; error?: string };
}

export interface ExtensionContext {
  cwd: string;
  mode: string;
  hasUI: boolean;
  ui: ExtensionUIContext;
  signal: AbortSignal | undefined;
  sessionManager: SessionManager;
  model: Model | undefined;
  modelRegistry: ModelRegistry;
  scopedModels: { model: Model; thinkingLevel?: ThinkingLevel }[];
  thinkingLevel: ThinkingLevel;
  tools: ToolInfo[];
  isIdle(): boolean;
  isProjectTrusted(): boolean;
  hasPendingMessages(): boolean;
  abort(): void;
  shutdown(): void;
  getContextUsage(): ContextUsage | undefined;
  getSystemPrompt(): string;
  compact(options?: {
    customInstructions?: string;
    onComplete?(result: unknown): void;
    onError?(error: Error): void;
  }): void;
  executeTool(
    name: string,
    args?: unknown,
    options?: { signal?: AbortSignal; onUpdate?(update: unknown): void },
  ): Promise<AgentToolResult>;
}

export interface ExtensionCommandContext extends ExtensionContext {
  getSystemPromptOptions(): Fields;
  waitForIdle(): Promise<void>;
  reload(): Promise<void>;
  newSession(options?: Replacement): Outcome;
  fork(entryId: string, options?: Replacement & { position?: "before" | "at" }): Outcome;
  navigateTree(entryId: string, options?: { label?: string }): Outcome;
}

export interface ToolDefinition<Parameters extends TSchema = TSchema, Details = unknown> {
  name: string;
  label?: string;
  description: string;
  parameters: Parameters;
  /** A line for the system prompt's list of tools. */
  promptSnippet?: string;
  promptGuidelines?: string[];
  executionMode?: "parallel" | "sequential";
  defaultActive?: boolean;
  exposure?: "direct" | "deferred" | "codemode" | "model-only" | "hidden";
  outputSchema?: TSchema;
  annotations?: Fields;
  /** "safe" lets a call that a crash cut off run again. */
  replay?: "safe";
  renderShell?: string;
  prepareArguments?(args: unknown): unknown;
  /** primed always gives a signal and onUpdate. As in pi, a test may leave them out. */
  execute(
    toolCallId: string,
    params: Static<Parameters>,
    signal: AbortSignal | undefined,
    onUpdate: ((update: unknown) => void) | undefined,
    ctx: ExtensionContext,
  ): Awaitable<AgentToolResult<Details>>;
  renderCall?(args: Static<Parameters>, theme: Theme, context: Fields): Rendered;
  renderResult?(
    result: AgentToolResult<Details>,
    options: ToolRenderResultOptions,
    theme: Theme,
    context: Fields,
  ): Rendered;
}

export interface RegisteredCommand {
  description?: string;
  getArgumentCompletions?(prefix: string): unknown;
  handler(args: string, ctx: ExtensionCommandContext): unknown;
}

type Answer<Name> = Name extends keyof ExtensionEventResults ? ExtensionEventResults[Name] : unknown;
type EventOf<Name> = Name extends keyof ExtensionEvents ? ExtensionEvents[Name] : Fields & { type: Name };

export interface ExtensionAPI {
  /** Returns a function that removes the handler. */
  on<Name extends keyof ExtensionEvents | (string & {})>(
    event: Name,
    // biome-ignore lint/suspicious/noConfusingVoidType: a handler need not return
    handler: (event: EventOf<Name>, ctx: ExtensionContext) => Awaitable<Answer<Name> | undefined | void>,
  ): () => void;
  events: {
    emit(channel: string, data?: unknown): void;
    on(channel: string, handler: (data: unknown) => unknown): () => void;
  };

  registerTool<Parameters extends TSchema, Details>(tool: ToolDefinition<Parameters, Details>): void;
  getAllTools(): ToolInfo[];
  getActiveTools(): string[];
  setActiveTools(names: string[]): void;

  registerCommand(name: string, command: RegisteredCommand): void;
  getCommands(): SlashCommandInfo[];
  registerFlag(
    name: string,
    flag: { type: "boolean" | "string"; description?: string; default?: boolean | string },
  ): void;
  getFlag(name: string): boolean | string | undefined;
  registerShortcut(key: string, shortcut: { description?: string; handler(ctx: ExtensionContext): unknown }): void;
  registerMessageRenderer<Details>(
    customType: string,
    render: (message: CustomMessage<Details>, options: { expanded: boolean }, theme: Theme) => Rendered | undefined,
  ): void;
  registerEntryRenderer<Data>(
    customType: string,
    render: (entry: CustomEntry<Data>, options: { expanded: boolean }, theme: Theme) => Rendered | undefined,
  ): void;

  registerToolRenderer(...args: Terminal[]): void;
  registerMarkdownTransformer(...args: Terminal[]): void;

  sendMessage<Details>(
    message: Pick<CustomMessage<Details>, "customType" | "content" | "details"> & { display?: boolean },
    options?: { triggerTurn?: boolean; deliverAs?: "steer" | "followUp" | "nextTurn" },
  ): void;
  sendUserMessage(content: string | Content[], options?: { deliverAs?: "steer" | "followUp" }): void;
  /** Stores data in the session, out of the model's sight. */
  appendEntry<Data>(customType: string, data?: Data): void;
  appendUsage(record: Fields): void;
  setLabel(entryId: string, label: string | undefined): void;
  getSessionName(): string | undefined;
  setSessionName(name: string): void;
  getSettings(): Fields;
  exec(command: string, args: string[], options?: ExecOptions): Promise<ExecResult>;

  /** Gives false for a model that cannot be used. */
  setModel(model: Model): Promise<boolean>;
  getThinkingLevel(): ThinkingLevel;
  setThinkingLevel(level: ThinkingLevel): void;
  registerProvider(name: string, config: ProviderConfig): void;
  registerProvider(provider: Provider): void;
  unregisterProvider(name: string): void;
  registerVirtualModel(model: Fields & { provider: string; id: string }): void;
  unregisterVirtualModel(provider: string, id: string): void;
}

export type ExtensionFactory = (pi: ExtensionAPI) => Awaitable<void>;
