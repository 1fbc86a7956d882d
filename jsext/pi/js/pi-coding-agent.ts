import type { Static, TSchema } from "./typebox.ts";

export type Content = { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };

export interface AgentToolResult<Details = unknown> {
  /** What the model reads. */
  content: Content[];
  /** For clients only. */
  details?: Details;
  isError?: boolean;
  /** Ends the run, if every result of the round says so. */
  terminate?: boolean;
}

export interface ExtensionContext {
  cwd: string;
  hasUI: boolean;
  signal: AbortSignal | undefined;
}

export interface ToolDefinition<Parameters extends TSchema = TSchema, Details = unknown> {
  name: string;
  label?: string;
  description: string;
  parameters: Parameters;
  promptSnippet?: string;
  promptGuidelines?: string[];
  executionMode?: "parallel" | "sequential";
  defaultActive?: boolean;
  replay?: "safe";
  prepareArguments?(args: unknown): unknown;
  execute(
    toolCallId: string,
    params: Static<Parameters>,
    signal: AbortSignal,
    onUpdate: (update: unknown) => void,
    ctx: ExtensionContext,
  ): AgentToolResult<Details> | Promise<AgentToolResult<Details>>;
}

export interface ExtensionEvents {
  session_start: { type: "session_start"; reason: "startup" | "reload" | "resume" | "fork" };
  session_shutdown: { type: "session_shutdown"; reason: "quit" | "reload" | "new" | "resume" | "fork" };
}

export interface ExtensionAPI {
  registerTool<Parameters extends TSchema, Details>(tool: ToolDefinition<Parameters, Details>): void;
  /** Returns a function that removes the handler. */
  on<Name extends keyof ExtensionEvents>(
    event: Name,
    handler: (event: ExtensionEvents[Name], ctx: ExtensionContext) => unknown,
  ): () => void;
}

/** Lets the type checker infer the parameters of a tool that is defined apart from its registration. */
export function defineTool<Parameters extends TSchema, Details>(
  tool: ToolDefinition<Parameters, Details>,
): ToolDefinition<Parameters, Details> {
  return tool;
}
