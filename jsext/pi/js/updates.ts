// The message_update event. The reply so far is built here, so that each delta costs only its own length.

import { emit } from "./events.ts";

type Block = Record<string, unknown> & { type: string };

interface Reply {
  content: Block[];
  stopReason?: string;
}

interface Delta {
  kind: "text" | "thinking" | "tool_args";
  index: number;
  delta: string;
  /** The empty reply, with an attempt's first delta. */
  reply?: Reply;
}

let partial: Reply = { content: [] };
/** The blocks that have begun and not ended, and those that have ended. */
const open = new Set<number>();
const ended = new Set<number>();

function update(step: string, contentIndex: number, more: object, signal: AbortSignal): Promise<void> {
  const type = `${partial.content[contentIndex].type.toLowerCase()}_${step}`;
  const assistantMessageEvent = { type, contentIndex, ...more, partial };
  return emit({ type: "message_update", message: partial, assistantMessageEvent }, signal);
}

function begin(index: number, signal: AbortSignal): Promise<void> {
  open.add(index);
  return update("start", index, {}, signal);
}

function end(index: number, signal: AbortSignal): Promise<void> {
  const block = partial.content[index];
  open.delete(index);
  ended.add(index);
  return update("end", index, block.type === "toolCall" ? { toolCall: block } : { content: block[block.type] }, signal);
}

function forget(): void {
  open.clear();
  ended.clear();
}

export async function delta({ kind, index, delta, reply }: Delta, signal: AbortSignal): Promise<void> {
  if (reply) {
    partial = reply;
    forget();
  }
  if (!partial.content[index]) {
    // A call's name and arguments are known only with the whole reply.
    for (const earlier of [...open]) if (partial.content[earlier].type !== "toolCall") await end(earlier, signal);
    partial.content[index] =
      kind === "tool_args" ? { type: "toolCall", id: "", name: "", arguments: {} } : { type: kind, [kind]: "" };
    await begin(index, signal);
  }
  if (kind !== "tool_args") partial.content[index][kind] += delta;
  await update("delta", index, { delta }, signal);
}

/** Ends the blocks of a reply that has come whole. */
export async function finish({ message }: { message: Reply }, signal: AbortSignal): Promise<void> {
  partial = message;
  if (message.stopReason !== "error" && message.stopReason !== "aborted") {
    for (const index of message.content.keys()) {
      if (ended.has(index)) continue;
      if (!open.has(index)) await begin(index, signal);
      await end(index, signal);
    }
  }
  partial = { content: [] };
  forget();
}
