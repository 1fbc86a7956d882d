// One call of a pi-durable tool: its api, and its result in pi's shape.

import { host } from "./host.ts";
import { contextOf, conversationId, lacking } from "./pi-durable-shared.ts";
import type { Context, Diagnostic, DurableResult, Task, TaskOptions, Tool } from "./pi-durable-types.ts";
import type { Content, ToolResult } from "./types.ts";

declare function require(file: "./pi-durable-task.ts"): typeof import("./pi-durable-task.ts");

const tasks = () => require("./pi-durable-task.ts");
const asText = (text: string): Content => ({ type: "text", text });

/** Clients get the output so far at most this often, in milliseconds. */
const updateEvery = 100;
/** How many characters of output a call keeps, unless its tool says otherwise. */
const usualLimit = 1 << 20;

/** The structuredOutput of nested calls in progress, which a result in pi's shape cannot carry. */
const structured = new Map<string, unknown>();

/** What a call has reported so far. */
class Progress {
  private text = "";
  private truncated = false;
  details: unknown;
  readonly diagnostics: Diagnostic[] = [];
  private decoder?: TextDecoder;
  private timer?: ReturnType<typeof setTimeout>;
  private unsent = false;

  constructor(
    private readonly limits: Tool["outputLimits"],
    private readonly onUpdate: (update: unknown) => void,
  ) {}

  append(chunk: string | Uint8Array): void {
    if (typeof chunk !== "string") this.decoder ??= new TextDecoder();
    this.text += typeof chunk === "string" ? chunk : this.decoder?.decode(chunk, { stream: true });
    // Cutting copies what is kept, so it waits until as much again has come.
    if (this.text.length > 2 * (this.limits?.maxBytes ?? usualLimit)) this.retained();
    this.unsent = true;
    if (!this.timer) this.pace();
  }

  /** Cuts the output to the tool's limits. */
  retained(): { text: string; truncated: boolean } {
    const { maxBytes = usualLimit, maxLines, retain = "head" } = this.limits ?? {};
    let { text } = this;
    if (text.length > maxBytes) text = retain === "head" ? text.slice(0, maxBytes) : text.slice(text.length - maxBytes);
    if (maxLines) {
      const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? [];
      text = (retain === "head" ? lines.slice(0, maxLines) : lines.slice(-maxLines)).join("");
    }
    this.truncated ||= text.length < this.text.length;
    this.text = text;
    return { text, truncated: this.truncated };
  }

  private pace(): void {
    this.timer = this.unsent ? setTimeout(() => this.pace(), updateEvery) : undefined;
    if (this.unsent) this.send();
  }

  send(): void {
    this.unsent = false;
    this.onUpdate({ content: this.content(), details: this.details });
  }

  content(): Content[] {
    const { text } = this.retained();
    return text ? [asText(text)] : [];
  }

  stop(): void {
    if (this.timer) clearTimeout(this.timer);
  }
}

async function nest(id: string, parent: string, name: string, args: unknown, signal: AbortSignal | undefined) {
  structured.set(id, undefined);
  try {
    const call = { id, parent, name, arguments: args ?? {} };
    const { content = [], isError = false, ...rest } = await host.request<ToolResult>("tools.execute", call, signal);
    const [only] = content;
    const output = content.length > 1 ? content : only?.type === "image" ? only : (only?.text ?? "");
    const structuredOutput = structured.get(id) === undefined ? output : structured.get(id);
    return { ...rest, structuredOutput, isError, diagnostics: [] };
  } finally {
    structured.delete(id);
  }
}

/** A call, as an owner of tasks and memos. */
export class Caller {
  private id?: string;
  /** Whether it has committed anything in this run. */
  private active = false;

  constructor(readonly callId: string) {}

  /** It is empty unless the model or a client has made the call, or one that it is nested in. */
  private find(): string {
    this.id ??= host.call<string>("tasks.callId", this.callId);
    return this.id;
  }

  get by(): string {
    if (!this.find()) throw new Error("Memos and tasks need a call that the model or a client has made");
    return this.find();
  }

  /** The members that a tool's api shares with a hook's. */
  api(label: string, lacked: string): object {
    const memo = async (name: string, ...rest: unknown[]) => tasks().memo({ by: this.by }, name, rest);
    const members = lacking(label, lacked, { conversationId, now: Date.now, memo });
    return Object.defineProperty(members, "taskId", { enumerable: true, get: () => this.find() || undefined });
  }

  commit(writes: object, signal: AbortSignal): string[] {
    if (signal.aborted) throw signal.reason;
    const { by } = this;
    if (!this.active) signal.addEventListener("abort", () => this.disown());
    this.active = true;
    return host.call<string[]>("tasks.commit", { ...writes, by });
  }

  /** Waits for the tasks that it owns. */
  async join(signal: AbortSignal): Promise<void> {
    if (!this.active) return;
    for (const id of host.call<string[]>("tasks.owned", this.by)) await tasks().wait(this.by, id, signal);
  }

  disown(): void {
    if (this.active) host.call("tasks.disown", this.by);
  }
}

function apiOf(tool: Tool, caller: Caller, progress: Progress, signal: AbortSignal) {
  const { callId } = caller;
  let nested = 0;
  return Object.assign(caller.api("api", "agent conversation models readSignal registry snapshot watchDoc"), {
    callId,
    output: (chunk: string | Uint8Array) => progress.append(chunk),
    retainedOutput: () => progress.retained(),
    diagnostic: (diagnostic: Diagnostic) => void progress.diagnostics.push(diagnostic),
    async details(value: unknown) {
      progress.details = value;
      progress.send();
    },
    async executeTool(name: string, args: unknown, context?: Context, options?: { key?: string; wait?: boolean }) {
      if (options?.wait === false) throw new Error("api.executeTool with wait: false is not supported by primed");
      return nest(`${callId}/${options?.key ?? ++nested}`, callId, name, args, context?.abortSignal ?? signal);
    },
    async commit(change: (tx: object) => unknown) {
      const { tx, writes } = tasks().transaction();
      const result = await change(tx);
      caller.commit(writes, signal);
      return result;
    },
    async createTask(task: Task, input: unknown, options: TaskOptions) {
      const abandonOnRestart = options?.ownership?.kind === "task" && tool.replay !== "safe";
      return caller.commit({ create: [tasks().creation(task, input, { abandonOnRestart, ...options })] }, signal)[0];
    },
    getTask: async (id: string) => tasks().get(id),
    waitForTask: async (id: string, context?: Context) => tasks().wait(caller.by, id, context?.abortSignal ?? signal),
  });
}

export async function execute(
  tool: Tool,
  callId: string,
  args: unknown,
  signal: AbortSignal,
  onUpdate: (update: unknown) => void,
): Promise<ToolResult> {
  const [caller, progress] = [new Caller(callId), new Progress(tool.outputLimits, onUpdate)];
  try {
    const result = await tool.execute(args, apiOf(tool, caller, progress, signal), contextOf(signal));
    if (structured.has(callId)) structured.set(callId, result?.structuredOutput);
    const converted = convert(result, progress);
    await caller.join(signal);
    return converted;
  } catch (thrown) {
    caller.disown();
    throw thrown;
  } finally {
    progress.stop();
  }
}

function convert(result: DurableResult | undefined, progress: Progress): ToolResult {
  if (typeof result === "string") return { content: [asText(result)], details: progress.details };
  const { output, content = output, details = progress.details, control, diagnostics = [], kind } = result ?? {};
  if (kind === "sleep" || kind === "wait")
    throw new Error("Parking a call is not supported by primed; create a task that sleeps, and use api.waitForTask");
  if (control?.handoff !== undefined) throw new Error("control.handoff is not supported by primed");
  if (control?.addTools) {
    const active = host.call<Tool[]>("tools.list", { active: true }).map(({ name }) => name);
    host.call("tools.activate", [...active, ...control.addTools]);
  }
  const remarks = [...progress.diagnostics, ...diagnostics].map(({ severity, message }) => `[${severity}] ${message}`);
  if (!content && progress.retained().truncated) remarks.push("[Some output was left out.]");
  return {
    ...{ usage: result?.usage },
    content: [content ?? progress.content(), remarks.map(asText)].flat(),
    details,
    isError: result?.isError,
    terminate: control?.terminate,
  };
}
