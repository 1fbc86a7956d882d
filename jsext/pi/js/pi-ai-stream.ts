// Asking a model for a reply. Nothing here throws: a failure is a message whose stopReason says so.

import { host } from "./host.ts";
import { getCurrentSystemPrompt, getCurrentTools } from "./pi-ai-declarations.ts";
import type { AssistantMessage, AssistantMessageEvent, Context, Message, Model, StreamOptions } from "./pi-ai-types.ts";

/**
 * Has a stream give its events, from the first that is unread, straight to a function, which saves several promises for each.
 * The promise settles at the stream's end. It is undefined, and nothing is diverted, for any other kind of iterable.
 */
export let divert: <Event>(events: AsyncIterable<Event>, take: (event: Event) => void) => Promise<void> | undefined;

/** Events for one reader, and the result that the last of them gives. */
export class EventStream<Event, Result = Event> {
  #unread: Event[] = [];
  #next = 0;
  #readers: (() => void)[] = [];
  #settle!: (result: Result) => void;
  #result = new Promise<Result>((resolve) => {
    this.#settle = resolve;
  });
  #take?: (event: Event) => void;
  protected done = false;

  static {
    divert = (events, take) => {
      if (
        !(events instanceof EventStream) ||
        events[Symbol.asyncIterator] !== EventStream.prototype[Symbol.asyncIterator]
      )
        return undefined;
      events.#take = take;
      events.#unread.splice(events.#next).forEach(take);
      return new Promise((ended) => (events.done ? ended() : events.#readers.push(ended)));
    };
  }

  constructor(
    private readonly isLast: (event: Event) => boolean,
    private readonly resultOf: (event: Event) => Result,
  ) {}

  push(event: Event): void {
    if (this.done) return;
    if (this.#take) this.#take(event);
    else this.#unread.push(event);
    if (this.isLast(event)) this.end(this.resultOf(event));
    else if (!this.#take) this.#readers.shift()?.();
  }

  end(result?: Result): void {
    this.done = true;
    if (result !== undefined) this.#settle(result);
    for (const wake of this.#readers.splice(0)) wake();
  }

  result(): Promise<Result> {
    return this.#result;
  }

  /** It is no async generator, which costs several promises an event here. */
  [Symbol.asyncIterator](): AsyncIterableIterator<Event> {
    let left = false;
    const next = (): Promise<IteratorResult<Event>> => {
      if (!left && this.#next < this.#unread.length)
        return Promise.resolve({ value: this.#unread[this.#next++], done: false });
      if (left || this.done) return Promise.resolve({ value: undefined, done: true });
      [this.#unread, this.#next] = [[], 0];
      return new Promise<void>((wake) => this.#readers.push(wake)).then(next);
    };
    const iterator = {
      next,
      return() {
        left = true;
        return next();
      },
      [Symbol.asyncIterator]: () => iterator,
    };
    return iterator;
  }
}

export class AssistantMessageEventStream extends EventStream<AssistantMessageEvent, AssistantMessage> {
  constructor() {
    super(
      ({ type }) => type === "done" || type === "error",
      (event) => ("message" in event ? event.message : (event as { error: AssistantMessage }).error),
    );
  }
}

export const createAssistantMessageEventStream = () => new AssistantMessageEventStream();

function emptyReply(model: Model | undefined): AssistantMessage {
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const usage = { ...none, totalTokens: 0, cost: { ...none, total: 0 } };
  const { api = "", provider = "", id = "" } = model ?? {};
  return { role: "assistant", content: [], api, provider, model: id, usage, stopReason: "stop", timestamp: Date.now() };
}

const failed = ({ stopReason }: AssistantMessage): boolean => stopReason === "error" || stopReason === "aborted";

/** Leaves out failed replies, and follows each call with one result, as the APIs demand. */
function sendable(messages: Message[]): object[] {
  const results = new Map(messages.filter((m) => m.role === "toolResult").map((m) => [m.toolCallId, m]));
  return messages.flatMap((message): object[] => {
    if (message.role === "user") return [{ role: "user", content: message.content }];
    if (message.role !== "assistant" || failed(message)) return [];
    const { role, content, api, provider, model } = message;
    const answers = (Array.isArray(content) ? content : [])
      .filter((block) => block.type === "toolCall")
      .map(({ id, name }) => {
        const { content, isError } = results.get(id) ?? { content: "The call has no result.", isError: true };
        return { role: "toolResult", toolCallId: id, toolName: name, content, isError };
      });
    return [{ role, content, api, provider, model }, ...answers];
  });
}

/** The onPayload functions that the session has given to providers, and whether each raises events. */
export const sessionHooks = new WeakMap<object, boolean>();

function describe(model: Model, { systemPrompt, messages, tools }: Context, options: StreamOptions): object {
  if (!model) throw new Error("No model was given");
  for (const name of ["onPayload", "fetch", "client"]) {
    if (options[name] && !sessionHooks.has(options[name]))
      throw new Error(`The option ${name} is not supported by primed`);
  }
  const { apiKey, temperature, maxTokens, sessionId } = options;
  const headers = Object.entries({ ...model.headers, ...options.headers }).filter(([, value]) => value !== null);
  const samplingParams = { ...model.samplingParams, ...(temperature !== undefined && { temperature }) };
  const system = [...new Set([systemPrompt, getCurrentSystemPrompt(messages as never)])];
  tools ??= getCurrentTools(messages as never);
  return {
    variant: {
      provider: model.provider,
      model: { ...model, samplingParams },
      apiKey,
      headers: Object.fromEntries(headers),
    },
    system: system.filter(Boolean).join("\n\n"),
    messages: sendable(messages),
    tools: tools.map(({ name, description, parameters }) => ({ name, description, parameters })),
    thinking: options.reasoning ?? options.reasoningEffort,
    maxTokens: maxTokens && Math.floor(maxTokens),
    sessionId,
    direct: !options.throughProvider,
    tapped: sessionHooks.get(options.onPayload as object),
  };
}

interface Delta {
  kind: "text" | "thinking" | "tool_args";
  index: number;
  delta: string;
}

async function ask(model: Model, context: Context, options: StreamOptions = {}, onDelta?: (delta: Delta) => void) {
  try {
    const request = { ...describe(model, context, options), stream: Boolean(onDelta) };
    return await host.request<AssistantMessage, Delta>("models.complete", request, options.signal, onDelta);
  } catch (error) {
    const stopReason = options?.signal?.aborted ? "aborted" : "error";
    return { ...emptyReply(model), stopReason, errorMessage: (error as Error).message } satisfies AssistantMessage;
  }
}

export const complete = (model: Model, context: Context, options?: StreamOptions): Promise<AssistantMessage> =>
  ask(model, context, options);

/** A call's name and arguments are known only at its toolcall_end, which comes with the end of the reply. */
export function stream(model: Model, context: Context, options?: StreamOptions): AssistantMessageEventStream {
  const events = new AssistantMessageEventStream();
  const partial = emptyReply(model);
  const open = new Set<number>();
  const close = (contentIndex: number): void => {
    const block = partial.content[contentIndex];
    open.delete(contentIndex);
    if (block?.type === "toolCall") events.push({ type: "toolcall_end", contentIndex, toolCall: block, partial });
    else if (block) {
      const content = block.type === "text" ? block.text : block.thinking;
      events.push({ type: `${block.type}_end`, contentIndex, content, partial });
    }
  };
  const begin = (contentIndex: number, block: AssistantMessage["content"][number]): void => {
    for (const index of open) if (partial.content[index].type !== "toolCall") close(index);
    open.add(contentIndex);
    partial.content[contentIndex] = block;
    events.push({ type: `${block.type === "toolCall" ? "toolcall" : block.type}_start`, contentIndex, partial });
  };
  const onDelta = ({ kind, index, delta }: Delta): void => {
    const blank =
      kind === "tool_args" ? { type: "toolCall", id: "", name: "", arguments: {} } : { type: kind, [kind]: "" };
    if (!partial.content[index]) begin(index, blank as never);
    if (kind !== "tool_args") (partial.content[index] as Record<string, string>)[kind] += delta;
    events.push({ type: `${kind === "tool_args" ? "toolcall" : kind}_delta`, contentIndex: index, delta, partial });
  };
  events.push({ type: "start", partial });
  void ask(model, context, options, onDelta).then((reply: AssistantMessage) => {
    if (failed(reply)) return events.push({ type: "error", reason: reply.stopReason, error: reply });
    for (const [index, block] of reply.content.entries()) if (!partial.content[index]) begin(index, block);
    Object.assign(partial, reply);
    for (const index of open) close(index);
    events.push({ type: "done", reason: reply.stopReason, message: reply });
  });
  return events;
}
