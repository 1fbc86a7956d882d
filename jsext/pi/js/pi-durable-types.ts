// The shapes of pi-durable, as far as primed has them.

import type { Content } from "./types.ts";

export interface Context {
  readonly abortSignal: AbortSignal | undefined;
  value(key: unknown): undefined;
}

export interface DurableResult {
  /** What the model reads, under either name. */
  output?: Content[];
  content?: Content[];
  structuredOutput?: unknown;
  details?: unknown;
  isError?: boolean;
  usage?: unknown;
  diagnostics?: Diagnostic[];
  control?: { terminate?: boolean; addTools?: string[]; handoff?: string };
  /** Only a result that parks the call has one. */
  kind?: string;
}

export interface Diagnostic {
  severity: string;
  message: string;
}

export interface ToolApi {
  readonly callId: string;
  details(value: unknown): Promise<void>;
}

export interface Tool {
  name: string;
  description: string;
  parameters: object;
  replay?: "safe" | "unsafe";
  deferred?: boolean;
  callers?: string[];
  outputLimits?: { maxBytes?: number; maxLines?: number; retain?: "head" | "tail" };
  execute(args: unknown, api: ToolApi, context: Context): DurableResult | Promise<DurableResult>;
}

export interface Section {
  key: string;
  render(input: object, context: Context): string | undefined | Promise<string | undefined>;
  tag?: boolean;
}

export type Wrap =
  | { kind: "tool"; tool: string; wrap(tool: Tool): Tool }
  | { kind: "section"; section: string; wrap(section: Section): Section };

export type Handlers = Record<string, ((...args: unknown[]) => unknown) | undefined>;

export interface Extension {
  name: string;
  tools?: readonly Tool[];
  sections?: readonly Section[];
  hooks?: readonly { task: string; handlers: Handlers }[];
  wraps?: readonly Wrap[];
  tasks?: readonly Task[];
}

export interface Checkpoint {
  phase: string;
}

export interface TaskState {
  status: string;
  checkpoint?: Checkpoint;
  until?: number;
  outcome?: unknown;
}

export interface TaskRecord {
  id: string;
  kind: string;
  version: number;
  input: unknown;
  owner?: string;
  abortRequested: boolean;
  state: TaskState;
}

type Phase = (task: TaskRecord, runtime: object, context: Context) => unknown;

export interface TaskDefinition {
  name: string;
  version: number;
  initial(input: unknown): Checkpoint;
  phases: Record<string, Phase>;
  abort: Phase;
  migrate?(input: unknown, checkpoint: unknown, fromVersion: number): { input: unknown; checkpoint: Checkpoint };
}

export interface Task {
  definition: TaskDefinition;
}

export interface TaskOptions {
  ownership: { kind: "conversation" } | { kind: "task"; taskId: string };
  background?: boolean;
  abandonOnRestart?: boolean;
  key?: string;
}

export interface Signal {
  name: string;
  version: number;
  migrate?(value: unknown, fromVersion: number): unknown;
}

/** The part of pi that installing uses. */
export interface Pi {
  registerTool(definition: object): void;
  on<Event>(name: string, handler: (event: Event, ctx: { signal?: AbortSignal }) => unknown): () => void;
}

/** The entry file that is being loaded. */
export interface Entry {
  path: string;
  pi: Pi;
}
