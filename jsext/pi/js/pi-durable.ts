// @earendil-works/pi-durable: the definitions, and the registry that holds them.

import { host } from "./host.ts";
import { install, installAll } from "./pi-durable-install.ts";
import { conversationId, loading } from "./pi-durable-shared.ts";
import type { Extension, Handlers, Section, Signal, Task, TaskDefinition, Tool, Wrap } from "./pi-durable-types.ts";

export const ROOT_CONVERSATION_ID = conversationId;
export const ToolTask = { definition: { name: "pi.tool" } };
export const GenerationTask = { definition: { name: "pi.generation" } };
export const CompactionTask = { definition: { name: "pi.compaction" } };

const defined = new WeakSet<object>();

export function defineExtension(extension: Extension): Extension {
  defined.add(extension);
  return extension;
}

export const defineTool = (tool: Tool): Tool => tool;

export const section = (key: string, render: Section["render"], options?: { tag?: boolean }): Section => ({
  ...options,
  key,
  render,
});

export const hook = (task: Task, handlers: Handlers) => ({ task: task.definition.name, handlers });

export const wrapTool = ({ name }: Tool, wrap: (tool: Tool) => Tool): Wrap => ({ kind: "tool", tool: name, wrap });

export const wrapSection = (key: string, wrap: (section: Section) => Section): Wrap => ({
  kind: "section",
  section: key,
  wrap,
});

function checkIdentity(caller: string, { name, version }: { name: string; version: number }): void {
  if (typeof name !== "string" || !name) throw new TypeError(`${caller} needs a name`);
  if (!Number.isSafeInteger(version) || version < 1) throw new TypeError(`${caller}: ${name} needs a version, from 1`);
}

export function defineTask(definition: TaskDefinition): Task {
  checkIdentity("defineTask", definition);
  if (typeof definition.initial !== "function" || typeof definition.abort !== "function" || !definition.phases)
    throw new TypeError(`defineTask: ${definition.name} needs initial, phases and abort`);
  return { definition };
}

export function defineSignal(definition: Signal & { schema: object }) {
  checkIdentity("defineSignal", definition);
  const { name, version, schema, migrate } = definition;
  if (name.includes("/")) throw new TypeError(`defineSignal: the name ${name} cannot contain "/"`);
  if (!schema) throw new TypeError(`defineSignal: ${name} needs a schema`);
  host.register("", "signal", name, { version, schema }, undefined);
  const key = (key: string) => {
    if (typeof key !== "string" || !key) throw new TypeError(`A key of signal ${name} must be a string, and not empty`);
    return { signal: name, key };
  };
  return { name, version, migrate, key };
}

class Registry {
  private readonly byName = new Map<string, Extension>();
  private readonly listeners = new Set<() => void>();

  install(extension: Extension): void {
    this.byName.set(extension.name, extension);
    for (const listener of this.listeners) listener();
  }

  uninstall({ name }: Extension): void {
    if (this.byName.delete(name)) for (const listener of this.listeners) listener();
  }

  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  snapshot() {
    const all = [...this.byName.values()];
    const tasks = () => all.flatMap((extension) => extension.tasks ?? []);
    return {
      installed: () => all,
      extension: (name: string) => all.find((extension) => extension.name === name),
      tools: () => all.flatMap((extension) => (extension.tools ?? []).map((tool) => ({ extension, tool }))),
      sections: () => all.flatMap((extension) => (extension.sections ?? []).map((section) => ({ extension, section }))),
      tasks,
      task: (name: string) => tasks().find((task) => task.definition.name === name),
    };
  }
}

export const createRegistry = (): Registry => new Registry();

// Runtime.durableFactory asks this what to do with a default export that is no function.
host.register("", "durable-export", "", null, (exported: object) => {
  const entry = loading();
  if (entry && exported instanceof Registry) return () => installAll(entry, exported);
  if (entry && defined.has(exported)) return () => install(entry, exported as Extension);
  return undefined;
});
