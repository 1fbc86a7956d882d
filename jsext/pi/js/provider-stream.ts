// Running a provider's streamSimple for the session, which pulls its events as deltas.

import { emit, providerHeaders, providerRequest } from "./events.ts";
import { divert, sessionHooks } from "./pi-ai-stream.ts";
import type { AssistantMessage, AssistantMessageEvent, Message, Model, StreamOptions, Tool } from "./pi-ai-types.ts";
import { configOf } from "./providers.ts";

type Delta = { kind: string; index: number; delta: string };
type Response = { status?: number; headers?: Record<string, string> };
type Answer = Response & { message?: object };
type Call = StreamOptions & { model: Model; system: string; messages: Message[]; tools: Tool[] };
type Opening = { id: string; call: Call; headers: Record<string, string>; silent: boolean };

/** The kind of delta that each event of a block gives. */
const KINDS: Record<string, string> = {};
for (const step of ["start", "delta", "end"]) {
  Object.assign(KINDS, {
    [`text_${step}`]: "text",
    [`thinking_${step}`]: "thinking",
    [`toolcall_${step}`]: "tool_args",
  });
}
/** The provider's events are left unread while this many deltas wait for the session. */
const MAX_WAITING = 1000;

class Relay {
  readonly controller = new AbortController();
  deltas: Delta[] = [];
  answer?: Answer;
  response: Response = {};
  readonly #streamed = new Set<number>();
  #wake = () => {};

  /** Only one side waits at a time: the session when nothing is there, or the provider when too much is. */
  changed(): Promise<void> {
    return new Promise((wake) => {
      this.#wake = wake;
    });
  }

  wake(): void {
    this.#wake();
  }

  add(event: AssistantMessageEvent): void {
    if (event.type === "error") this.end({ ...event.error, stopReason: "error" });
    else if (event.type === "done")
      this.#finish({ ...event.message, stopReason: event.reason ?? event.message.stopReason });
    else if (event.type !== "start" && KINDS[event.type]) {
      this.#append(KINDS[event.type], event.contentIndex, "delta" in event ? event.delta : "");
    }
  }

  /** Neighbours of one block that wait together are joined, as those of any other API are. */
  #append(kind: string, index: number, delta: string): void {
    const last = this.deltas[this.deltas.length - 1];
    if (last?.delta && last.kind === kind && last.index === index && typeof delta === "string") {
      last.delta += delta;
      return;
    }
    if (delta) this.#streamed.add(index);
    this.deltas.push({ kind, index, delta });
    this.wake();
  }

  /** Text that came without deltas is passed on as one. */
  #finish(message: AssistantMessage): void {
    for (const [index, block] of message.content.entries()) {
      if ((block.type !== "text" && block.type !== "thinking") || this.#streamed.has(index)) continue;
      this.deltas.push({ kind: block.type, index, delta: block.type === "text" ? block.text : block.thinking });
    }
    this.end(message);
  }

  fail(error: unknown): void {
    this.end({ stopReason: "error", errorMessage: String((error as Error)?.message ?? error) });
  }

  end(message?: Partial<AssistantMessage> & { responseModel?: string }): void {
    const { content, usage, stopReason, errorMessage, responseModel } = message ?? {};
    const kept = { role: "assistant", content, usage: whole(usage), stopReason, errorMessage, responseModel };
    this.answer ??= { ...this.response, message: message && kept };
    this.wake();
  }
}

/** A provider that estimates its tokens may give fractions. */
function whole(usage: AssistantMessage["usage"] | undefined): object {
  const counts = (["input", "output", "cacheRead", "cacheWrite"] as const).map((n) => [n, Math.round(usage?.[n] || 0)]);
  return { ...Object.fromEntries(counts), cost: { total: usage?.cost?.total || 0 } };
}

async function run(relay: Relay, { call, headers, silent }: Opening): Promise<void> {
  const { model, system, messages, tools, ...given } = call;
  const { signal } = relay.controller;
  const config = configOf(model.provider);
  if (!config?.streamSimple) throw new Error(`no extension streams for ${model.provider} any more`);
  if (!silent) await providerHeaders({ type: "before_provider_headers", headers }, signal);
  const options: StreamOptions = {
    ...given,
    headers,
    signal,
    onPayload: async (payload: unknown) =>
      silent ? undefined : providerRequest({ type: "before_provider_request", payload }, signal),
    async onResponse({ status, headers }: Response) {
      relay.response = { status, headers };
      if (!silent) await emit({ type: "after_provider_response", status, headers }, signal);
    },
  };
  sessionHooks.set(options.onPayload as object, !silent);
  // Providers read the prompt and tools from a leading system message, or from the context as they once did.
  const lead = { role: "system" as const, content: system, toolsAdded: tools, timestamp: 0 };
  const context = { systemPrompt: system, tools, messages: [lead, ...messages] };
  await pass(await config.streamSimple(model, context, options), relay);
}

async function pass(events: AsyncIterable<AssistantMessageEvent>, relay: Relay): Promise<void> {
  const { signal } = relay.controller;
  const diverted = divert(events, (event) => {
    try {
      if (!signal.aborted && !relay.answer) relay.add(event);
    } catch (error) {
      relay.fail(error);
    }
  });
  if (diverted) return diverted;
  for await (const event of events) {
    if (signal.aborted) return;
    relay.add(event);
    if (relay.answer) return;
    if (relay.deltas.length >= MAX_WAITING) await relay.changed();
  }
}

const relays = new Map<string, Relay>();

export function open(opening: Opening): void {
  const relay = new Relay();
  relays.set(opening.id, relay);
  run(relay, opening).then(
    () => relay.end(),
    (error) => relay.fail(error),
  );
}

export async function next(id: string): Promise<{ deltas: Delta[]; answer?: Answer }> {
  const relay = relays.get(id);
  if (!relay) throw new Error("the extensions restarted during the reply");
  if (relay.deltas.length === 0 && !relay.answer) await relay.changed();
  const deltas = relay.deltas.splice(0);
  relay.wake();
  return { deltas, answer: relay.answer };
}

export function close(id: string): void {
  const relay = relays.get(id);
  relays.delete(id);
  if (!relay?.answer) relay?.controller.abort();
  relay?.wake();
}
