// Written by `primed ext types`, which replaces it. Delete it if you install pi's own packages for their typings.
// biome-ignore-all lint/suspicious/noExplicitAny: what is not spelled out here must stay usable

declare module "typebox" {
  export interface TSchema<T = unknown> {
    readonly "~static"?: T;
  }
  export type TOptional<T> = TSchema<T> & { readonly "~optional": true };
  export type Static<S> = S extends TSchema<infer T> ? T : never;
  export type Options = { description?: string; default?: unknown; [keyword: string]: unknown };
  type Properties = Record<string, TSchema>;
  type OptionalKeys<P> = { [K in keyof P]: P[K] extends { "~optional": true } ? K : never }[keyof P];
  type Shape<P> = { [K in Exclude<keyof P, OptionalKeys<P>>]: Static<P[K]> } & {
    [K in OptionalKeys<P>]?: Static<P[K]>;
  };

  export const Type: {
    Object<P extends Properties>(properties: P, options?: Options): TSchema<Shape<P>>;
    String(options?: Options): TSchema<string>;
    Number(options?: Options): TSchema<number>;
    Integer(options?: Options): TSchema<number>;
    Boolean(options?: Options): TSchema<boolean>;
    Null(options?: Options): TSchema<null>;
    Any(options?: Options): TSchema<any>;
    Unknown(options?: Options): TSchema<unknown>;
    Unsafe<T>(schema?: Options): TSchema<T>;
    Literal<const T extends string | number | boolean>(value: T, options?: Options): TSchema<T>;
    Enum<const T extends string | number>(values: readonly T[] | Record<string, T>, options?: Options): TSchema<T>;
    Array<T>(items: TSchema<T>, options?: Options): TSchema<T[]>;
    Tuple<const S extends TSchema[]>(items: S, options?: Options): TSchema<{ [I in keyof S]: Static<S[I]> }>;
    Union<S extends TSchema[]>(choices: [...S], options?: Options): TSchema<Static<S[number]>>;
    Record<K extends string | number, V>(key: TSchema<K>, value: TSchema<V>, options?: Options): TSchema<Record<K, V>>;
    Optional<T>(schema: TSchema<T>): TOptional<T>;
    Partial<T>(schema: TSchema<T>, options?: Options): TSchema<Partial<T>>;
    [builder: string]: (...args: any[]) => TSchema<any>;
  };
  export default Type;
}

declare module "typebox/value" {
  import type { TSchema } from "typebox";
  export const Value: {
    Check<T>(schema: TSchema<T>, value: unknown): value is T;
    Errors(schema: TSchema, value: unknown): { instancePath: string; message: string }[];
    [operation: string]: (...args: any[]) => any;
  };
}

declare module "@sinclair/typebox" {
  export * from "typebox";
}

declare module "@earendil-works/pi-ai" {
  import type { Options, TSchema } from "typebox";

  export { type Static, type TSchema, Type } from "typebox";
  export type TextContent = { type: "text"; text: string };
  export type ImageContent = { type: "image"; data: string; mimeType: string };
  export type Model = { provider: string; id: string; contextWindow: number; [member: string]: any };
  export function StringEnum<const T extends string>(values: readonly T[], options?: Options): TSchema<T>;
  export function complete(model: Model, context: object, options?: object): Promise<any>;
  export function getModel(provider: string, id: string): Model | undefined;
}

declare module "@earendil-works/pi-coding-agent" {
  import type { ImageContent, Model, TextContent } from "@earendil-works/pi-ai";
  import type { Static, TSchema } from "typebox";

  type Awaitable<T> = T | Promise<T>;
  type Content = (TextContent | ImageContent)[];
  type Rendered = string | { render(width: number): string[] };
  export type Theme = { fg(colour: string, text: string): string; bold(text: string): string; [style: string]: any };
  export type SessionEntry = { type: string; id: string; parentId: string | null; [member: string]: any };

  export interface AgentToolResult<Details = unknown> {
    /** What the model reads. */
    content: Content;
    /** For clients and renderers only. */
    details?: Details;
    isError?: boolean;
    /** Ends the run, if every result of the round says so. */
    terminate?: boolean;
  }

  export interface ToolDefinition<Parameters extends TSchema = TSchema<any>, Details = any> {
    name: string;
    label?: string;
    description: string;
    parameters: Parameters;
    /** A line for the system prompt's list of tools. */
    promptSnippet?: string;
    promptGuidelines?: string[];
    executionMode?: "parallel" | "sequential";
    defaultActive?: boolean;
    /** "safe" lets a call that a crash cut off run again. */
    replay?: "safe";
    prepareArguments?(args: unknown): unknown;
    execute(
      toolCallId: string,
      args: Static<Parameters>,
      signal: AbortSignal | undefined,
      onUpdate: ((update: unknown) => void) | undefined,
      ctx: ExtensionContext,
    ): Awaitable<AgentToolResult<Details>>;
    renderCall?(args: Static<Parameters>, theme: Theme, context: any): Rendered;
    renderResult?(
      result: AgentToolResult<Details>,
      options: { expanded: boolean },
      theme: Theme,
      context: any,
    ): Rendered;
  }

  export interface ExtensionUIContext {
    notify(message: string, level?: "info" | "warning" | "error"): void;
    setStatus(key: string, text: string | undefined): void;
    setWidget(key: string, lines: string[] | undefined): void;
    /** With no client that can answer, a dialog returns at once with no answer. */
    confirm(title: string, message: string): Promise<boolean>;
    select(title: string, options: string[]): Promise<string | undefined>;
    input(title: string, placeholder?: string): Promise<string | undefined>;
    editor(title: string, text?: string): Promise<string | undefined>;
    theme: Theme;
    [member: string]: any;
  }

  export interface ExtensionContext {
    cwd: string;
    hasUI: boolean;
    ui: ExtensionUIContext;
    model: Model | undefined;
    signal: AbortSignal | undefined;
    sessionManager: {
      getBranch(): SessionEntry[];
      getEntries(): SessionEntry[];
      getSessionId(): string;
      getSessionFile(): string | undefined;
      [member: string]: any;
    };
    isIdle(): boolean;
    abort(): void;
    getSystemPrompt(): string;
    [member: string]: any;
  }
  export type ExtensionCommandContext = ExtensionContext;

  type ToolEvent = { toolCallId: string; toolName: string; input: Record<string, any> };
  /** What each event carries, and what its handler may return. */
  export interface Events {
    session_start: [{ reason: string }, never];
    session_shutdown: [{ reason: string }, never];
    input: [{ text: string }, { action: "continue" | "handled" } | { action: "transform"; text: string }];
    before_agent_start: [{ prompt: string; systemPrompt: string }, { systemPrompt?: string; message?: object }];
    context: [{ messages: any[] }, { messages: any[] }];
    tool_call: [ToolEvent, { block?: boolean; reason?: string }];
    tool_result: [ToolEvent & AgentToolResult<any>, Partial<AgentToolResult>];
  }
  type Handler<Name> = Name extends keyof Events
    ? // biome-ignore lint/suspicious/noConfusingVoidType: a handler need not return anything
      (event: Events[Name][0], ctx: ExtensionContext) => Awaitable<Events[Name][1] | void>
    : (event: any, ctx: ExtensionContext) => unknown;

  export interface ExtensionAPI {
    registerTool<P extends TSchema, D>(tool: ToolDefinition<P, D>): void;
    registerCommand(
      name: string,
      command: { description?: string; handler(args: string, ctx: ExtensionCommandContext): unknown },
    ): void;
    registerFlag(name: string, flag: { description?: string; type: "boolean" | "string"; default?: unknown }): void;
    getFlag(name: string): boolean | string | undefined;
    on<Name extends keyof Events | (string & {})>(event: Name, handler: Handler<Name>): void;
    exec(
      command: string,
      args: string[],
      options?: { cwd?: string; signal?: AbortSignal; timeout?: number },
    ): Promise<{ stdout: string; stderr: string; code: number; killed: boolean }>;
    /** Stores data in the session, out of the model's sight. */
    appendEntry(customType: string, data?: unknown): void;
    sendMessage(
      message: { customType: string; content: string | Content; [member: string]: any },
      options?: object,
    ): void;
    sendUserMessage(content: string | Content, options?: { deliverAs?: "steer" | "followUp" }): void;
    getActiveTools(): string[];
    setActiveTools(names: string[]): void;
    events: {
      on(channel: string, listener: (data: any) => void): () => void;
      emit(channel: string, data: unknown): void;
    };
    [member: string]: any;
  }

  type Truncate = (
    text: string,
    limits?: { maxLines?: number; maxBytes?: number },
  ) => { content: string; truncated: boolean; totalLines: number; totalBytes: number };
  type MakeTool = (cwd: string, options?: object) => ToolDefinition;

  export function defineTool<P extends TSchema, D>(tool: ToolDefinition<P, D>): ToolDefinition<P, D>;
  export function getAgentDir(): string;
  export function formatSize(bytes: number): string;
  export function withFileMutationQueue<T>(path: string, change: () => Promise<T>): Promise<T>;
  export const truncateHead: Truncate, truncateTail: Truncate;
  export const DEFAULT_MAX_BYTES: number, DEFAULT_MAX_LINES: number;
  export const createBashTool: MakeTool, createReadTool: MakeTool, createWriteTool: MakeTool, createEditTool: MakeTool;
}

// The other host packages can be imported, but have no types.
declare module "@earendil-works/*";
declare module "@mariozechner/*";
declare module "typebox/*";
