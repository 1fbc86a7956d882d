// What calls and phases can both do with tasks.

import { host } from "./host.ts";
import { conversationId, lacking } from "./pi-durable-shared.ts";
import type { Checkpoint, Signal, Task, TaskDefinition, TaskOptions, TaskRecord } from "./pi-durable-types.ts";

/** A task or a call, with a task's leave to commit. */
export interface Author {
  by: string;
  token?: number;
}

export const inConversation = (task: TaskRecord): TaskRecord => ({ ...{ conversationId }, ...task });

export function get(id: string): TaskRecord | undefined {
  const task = host.call<TaskRecord | null>("tasks.get", id);
  return task ? inConversation(task) : undefined;
}

export async function wait(by: string, id: string, signal: AbortSignal): Promise<TaskRecord> {
  return inConversation(await host.request<TaskRecord>("tasks.await", { by, id }, signal));
}

/** Takes a context to read, or a candidate and a context to store unless there is a value. */
export function memo(author: Author, name: string, rest: unknown[]): unknown {
  const [candidate] = rest;
  const reads = rest.length < 2 && (candidate === undefined || "abortSignal" in Object(candidate));
  if (!reads && host.call("tasks.memo", { by: author.by, name }) === undefined) {
    if (candidate === undefined) throw new TypeError(`Memo ${name} needs a value that JSON can hold`);
    host.call("tasks.commit", { ...author, memo: { name, value: candidate } });
  }
  return host.call("tasks.memo", { by: author.by, name });
}

export function checkPhase({ name, phases }: TaskDefinition, checkpoint: Checkpoint | undefined): Checkpoint {
  if (!checkpoint || !Object.hasOwn(phases, checkpoint.phase))
    throw new TypeError(`Task ${name} has no phase ${JSON.stringify(checkpoint?.phase)}`);
  return checkpoint;
}

/** Describes a new task, for a commit. */
export function creation({ definition }: Task, input: unknown, options: TaskOptions) {
  const { name, version } = definition;
  if (host.registered("task", name).length === 0)
    throw new Error(`Task ${name} is not installed; list it in the tasks of defineExtension`);
  const { ownership, background, abandonOnRestart, key } = options ?? {};
  const owner = ownership?.kind === "task" ? ownership.taskId : undefined;
  if (!owner && ownership?.kind !== "conversation")
    throw new TypeError('createTask needs an ownership: { kind: "conversation" } or { kind: "task", taskId }');
  if (owner && background) throw new TypeError("Only a task that the conversation owns can be in the background");
  if (key === "") throw new TypeError("A task's key cannot be empty");
  const state = { checkpoint: checkPhase(definition, definition.initial(input)) };
  const id = host.call<string>("tasks.newId");
  return { id, kind: name, version, input, owner, background, abandonOnRestart, key, state };
}

const lackedByTx =
  "appendEntry conversation createConversation createSubmission doc entry forkConversation latestEntryId retireDoc scanEntries scanTasks";

/** Returns a tx, and what it gathers for a commit. */
export function transaction() {
  const [create, signals]: object[][] = [[], []];
  const tx = lacking("tx", lackedByTx, {
    task: async (id: string) => get(id),
    async createTask(task: Task, input: unknown, options: TaskOptions) {
      const created = creation(task, input, { ...options, key: undefined });
      create.push(created);
      return created.id;
    },
    async signal(taskId: string, { name, version }: Signal, key: string, value: unknown) {
      const signal = { taskId, signal: name, version, key, value: value ?? null };
      const result = host.call<string>("tasks.foresee", signal);
      if (result === "delivered") signals.push(signal);
      return result;
    },
  });
  return { tx, writes: { create, signals } };
}
