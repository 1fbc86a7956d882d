// The typings of events, and of what their handlers may answer.

import type {
  AgentMessage,
  AssistantMessageEvent,
  CustomMessage,
  Model,
  ThinkingLevel,
  ToolResultMessage,
  Usage,
} from "./pi-ai-types.ts";
import type { CompactionEntry, SessionEntry } from "./pi-coding-agent-api.ts";
import type { Content, ImageContent, ToolResult } from "./types.ts";

type Fields = Record<string, unknown>;
// biome-ignore lint/suspicious/noExplicitAny: the shape depends on the tool
type Input = Record<string, any>;
type Call = { toolCallId: string; toolName: string };
type Cancel = { cancel?: boolean };
type Boundary = { entries?: Fields[]; continue?: boolean };

interface Payloads {
  session_start: { reason: "startup" | "reload" | "new" | "resume" | "fork" };
  session_shutdown: { reason: "quit" | "reload" | "new" | "resume" | "fork" };
  session_info_changed: { name: string | undefined };
  session_before_switch: { reason: "new" | "resume" };
  session_before_fork: { entryId: string; position: "before" | "at" };
  session_before_tree: { preparation: Fields };
  session_tree: { newLeafId: string | null; oldLeafId: string | null };
  session_before_compact: {
    preparation: Fields & {
      messagesToSummarize: AgentMessage[];
      turnPrefixMessages: AgentMessage[];
      firstKeptEntryId: string;
      tokensBefore: number;
    };
    branchEntries: SessionEntry[];
    customInstructions?: string;
    signal: AbortSignal;
  };
  session_compact: { compactionEntry: CompactionEntry; fromExtension: boolean };
  input: { text: string; images?: ImageContent[]; source: string };
  before_agent_start: { prompt: string; images?: ImageContent[]; systemPrompt: string; systemPromptOptions: Fields };
  agent_start: unknown;
  agent_end: { messages: AgentMessage[] };
  agent_before_settle: Required<Boundary>;
  agent_settled: unknown;
  turn_start: { turnIndex: number; timestamp: number };
  turn_end: { turnIndex: number; message: AgentMessage; toolResults: ToolResultMessage[] } & Required<Boundary>;
  context: { messages: AgentMessage[] };
  context_with_system: { messages: AgentMessage[] };
  before_provider_headers: { headers: Record<string, string | null> };
  before_provider_request: { payload: unknown };
  after_provider_response: { status: number; headers: Record<string, string> };
  message_start: { message: AgentMessage };
  message_update: { message: AgentMessage; assistantMessageEvent: AssistantMessageEvent };
  message_end: { message: AgentMessage };
  tool_call: Call & { input: Input };
  tool_result: Call & { input: Input; content: Content[]; details: unknown; isError: boolean; usage?: Usage };
  tool_execution_start: Call & { args: Input };
  tool_execution_update: Call & { args: Input; partialResult: unknown };
  tool_execution_end: Call & { result: ToolResult; isError: boolean };
  model_select: { model: Model; previousModel: Model | undefined; source: string };
  thinking_level_select: { level: ThinkingLevel; previousLevel: ThinkingLevel };
}

export type ExtensionEvents = { [Name in keyof Payloads]: { type: Name } & Payloads[Name] };
export type ExtensionEvent = ExtensionEvents[keyof Payloads];

export interface ExtensionEventResults {
  session_before_switch: Cancel;
  session_before_fork: Cancel;
  session_before_tree: Cancel;
  session_before_compact: Cancel & { compaction?: { summary: string; firstKeptEntryId: string } & Fields };
  /** The action is "continue", "handled" or "transform". */
  input: { action: string; text?: string; images?: ImageContent[] };
  before_agent_start: { message?: Omit<CustomMessage, "role" | "timestamp">; systemPrompt?: string };
  agent_before_settle: Boundary;
  turn_end: Boundary;
  context: { messages?: AgentMessage[] };
  context_with_system: { messages?: AgentMessage[] };
  message_end: { message?: AgentMessage };
  tool_call: { block?: boolean; reason?: string; terminate?: boolean };
  tool_result: { content?: Content[]; details?: unknown; isError?: boolean; usage?: Usage };
}

export type SessionStartEvent = ExtensionEvents["session_start"];
export type SessionShutdownEvent = ExtensionEvents["session_shutdown"];
export type SessionBeforeCompactEvent = ExtensionEvents["session_before_compact"];
export type SessionBeforeSwitchEvent = ExtensionEvents["session_before_switch"];
export type InputEvent = ExtensionEvents["input"];
export type InputEventResult = ExtensionEventResults["input"];
export type BeforeAgentStartEvent = ExtensionEvents["before_agent_start"];
export type AgentEndEvent = ExtensionEvents["agent_end"];
export type TurnStartEvent = ExtensionEvents["turn_start"];
export type TurnEndEvent = ExtensionEvents["turn_end"];
export type ContextEvent = ExtensionEvents["context"];
export type ToolCallEvent = ExtensionEvents["tool_call"];
export type ToolCallEventResult = ExtensionEventResults["tool_call"];
export type ToolResultEvent = ExtensionEvents["tool_result"];
