// Runs one phase of a durable task, or its abort handler.

import { host } from "./host.ts";
import { contextOf, conversationId, extensions, lacking } from "./pi-durable-shared.ts";
import { type Author, checkPhase, get, inConversation, memo, transaction, wait } from "./pi-durable-task.ts";
import type { Checkpoint, Context, Signal, TaskDefinition, TaskRecord, TaskState } from "./pi-durable-types.ts";

interface Phase {
  author: Author;
  definition: TaskDefinition;
  path: string;
  signal: AbortSignal;
}

type Change = (tx: object, current: TaskRecord | undefined) => TaskState | undefined | Promise<TaskState | undefined>;

const messageOf = (thrown: unknown): string => String((thrown as Error)?.message ?? thrown) || "it threw";

export async function run(
  { task, token }: { task: TaskRecord; token: number },
  aborted: AbortSignal,
): Promise<{ threw?: string; blocked?: string }> {
  const [{ path, value: definition }] = host.registered<TaskDefinition>("task", task.kind);
  const ended = new AbortController();
  aborted.addEventListener("abort", () => ended.abort(aborted.reason));
  const phase = { author: { by: task.id, token }, definition, path, signal: ended.signal };
  try {
    if (task.version !== definition.version) migrate(phase, task);
    if (!task.abortRequested) checkPhase(definition, task.state.checkpoint);
  } catch (thrown) {
    return { blocked: messageOf(thrown) };
  }
  try {
    const args = [inConversation(task), runtimeOf(phase), contextOf(ended.signal)] as const;
    if (task.abortRequested) await definition.abort(...args);
    else await definition.phases[(task.state.checkpoint as Checkpoint).phase](...args);
    return {};
  } catch (thrown) {
    if (!aborted.aborted) host.report(path, thrown);
    return { threw: messageOf(thrown) };
  } finally {
    ended.abort();
  }
}

function migrate({ author, definition }: Phase, task: TaskRecord): void {
  const { name, version } = definition;
  if (task.version > version || !definition.migrate)
    throw new Error(`version ${version} of task ${name} cannot migrate from version ${task.version}`);
  const { input, checkpoint } = definition.migrate(task.input, task.state.checkpoint, task.version);
  host.call("tasks.commit", {
    ...author,
    migrate: { version, input, state: { checkpoint: checkPhase(definition, checkpoint) } },
  });
  Object.assign(task, { version, input, state: { ...task.state, checkpoint } });
}

/** Stores the tasks, the signals and the state that a change makes, all or none. */
async function commit({ author, definition }: Phase, change: Change): Promise<void> {
  const { tx, writes } = transaction();
  let next = await change(tx, get(author.by));
  if (next && next.status !== "terminal") checkPhase(definition, next.checkpoint);
  if (next?.until !== undefined) {
    if (!Number.isSafeInteger(Math.ceil(next.until))) throw new TypeError("until must be a time in milliseconds");
    next = { ...next, until: Math.ceil(next.until) };
  }
  host.call("tasks.commit", { ...author, ...writes, next });
}

function readSignal(by: string, { name, version, migrate }: Signal, key: string) {
  type Held = { value: unknown; version: number; expired?: boolean };
  const held = host.call<Held | null>("tasks.delivered", { by, name, key });
  if (!held) return undefined;
  if (held.expired) return { kind: "expired" };
  if (held.version === version) return { kind: "value", value: held.value };
  if (held.version > version || !migrate)
    throw new Error(`Version ${version} of signal ${name} cannot migrate from version ${held.version}`);
  return { kind: "value", value: migrate(held.value, held.version) };
}

async function eachHook({ definition, path, signal }: Phase, name: string, invoke: (handler: unknown) => unknown) {
  for (const { task, handlers } of extensions().flatMap(({ hooks = [] }) => hooks)) {
    try {
      if (task === definition.name && handlers[name]) await invoke(handlers[name]);
    } catch (thrown) {
      if (signal.aborted) throw thrown;
      host.report(path, thrown);
    }
  }
}

function runtimeOf(phase: Phase): object {
  const { author, path, signal } = phase;
  const { by } = author;
  return lacking("runtime", "agent context conversation entries entry env models registry settings snapshot watchDoc", {
    taskId: by,
    conversationId,
    signal,
    now: Date.now,
    hooks: { each: (name: string, invoke: (handler: unknown) => unknown) => eachHook(phase, name, invoke) },
    commit: (change: Change) => commit(phase, change),
    sleepUntil: (until: number, checkpoint: Checkpoint) =>
      commit(phase, () => ({ status: "sleeping", until, checkpoint })),
    memo: async (name: string, ...rest: unknown[]) => memo(author, name, rest),
    readSignal: async (token: Signal, key: string) => readSignal(by, token, key),
    getTask: async (id: string) => get(id),
    waitForTask: (id: string, context?: Context) => wait(by, id, context?.abortSignal ?? signal),
    ownedTasks: async () => host.call<string[]>("tasks.owned", by).map(get),
    async abortOwned(id: string) {
      if (get(id)?.owner !== by) throw new Error(`Task ${by} does not own ${id}`);
      host.call("tasks.abort", id);
      await wait(by, id, signal);
    },
    outcomes: async (ids: string[]) =>
      ids.map((id) => {
        const state = get(id)?.state;
        if (state?.status !== "terminal") throw new Error(`Task ${id} has not ended`);
        return state.outcome;
      }),
    report: (thrown: unknown) => host.report(path, thrown),
    setTimer(callback: () => void, delay: number) {
      const timer = setTimeout(() => signal.aborted || callback(), delay);
      return () => clearTimeout(timer);
    },
  });
}
