// Installs pi-durable's extensions in terms of pi's ordinary API.

import { host } from "./host.ts";
import { contextOf, conversationId, extensions, installed, lacking } from "./pi-durable-shared.ts";
import { execute } from "./pi-durable-tool.ts";
import type { Entry, Extension, Section, Tool } from "./pi-durable-types.ts";

declare function require(file: "./pi-durable-hooks.ts"): typeof import("./pi-durable-hooks.ts");
declare function require(file: "./pi-durable-coding.ts"): typeof import("./pi-durable-coding.ts");

export interface RegistryReader {
  snapshot(): { installed(): Extension[] };
  subscribe(listener: () => void): unknown;
}

/** Installs a registry's extensions, and follows its later changes. */
export function installAll(entry: Entry, registry: RegistryReader): void {
  let known: Extension[] = [];
  const follow = (): void => {
    const before = known;
    known = registry.snapshot().installed();
    for (const gone of before) if (!known.some(({ name }) => name === gone.name)) uninstall(gone.name);
    for (const extension of known) if (!before.includes(extension)) install(entry, extension);
  };
  follow();
  registry.subscribe(follow);
}

function uninstall(name: string): void {
  for (const remove of installed.get(name)?.removals ?? []) remove();
  installed.delete(name);
}

/** An extension replaces an earlier one of its name. */
export function install(entry: Entry, extension: Extension): void {
  const { name, tools = [], wraps = [], hooks = [], sections = [], tasks = [] } = extension;
  if (typeof name !== "string" || !name) throw new TypeError("defineExtension needs a name");
  uninstall(name);
  const removals: (() => void)[] = [];
  installed.set(name, { ...entry, extension, removals });

  for (const { definition } of tasks) {
    if (host.registered("task", definition.name).length > 0)
      throw new Error(`Extension ${name} installs task ${definition.name}, which another already has`);
    removals.push(host.register(entry.path, "task", definition.name, null, definition));
  }
  const wrapped = wraps.flatMap((wrap) => (wrap.kind === "tool" ? [wrap.tool] : []));
  for (const tool of new Set([...tools.map((tool) => tool.name), ...wrapped])) register(entry, tool);
  for (const { task, handlers } of hooks)
    removals.push(...require("./pi-durable-hooks.ts").attach(entry, task, handlers));
  if (sections.length > 0) {
    const extend = async (event: { systemPrompt: string }, ctx: { signal?: AbortSignal }) => ({
      systemPrompt: [event.systemPrompt, ...(await render(sections, ctx.signal))].join("\n\n"),
    });
    removals.push(entry.pi.on("before_agent_start", extend));
  }
}

/** Returns the last tool of a name inside all its wrappers, or nothing if primed's own serves as it is. */
function resolve(name: string): Tool | undefined {
  const wraps = extensions()
    .flatMap(({ wraps = [] }) => wraps)
    .flatMap((wrap) => (wrap.kind === "tool" && wrap.tool === name ? [wrap] : []));
  let tool = extensions()
    .flatMap(({ tools = [] }) => tools)
    .findLast((tool) => tool.name === name);
  if (wraps.length === 0) return tool && Symbol.for("primed.builtin") in tool ? undefined : tool;
  tool ??= require("./pi-durable-coding.ts").CodingTools.tools.find((builtin) => builtin.name === name);
  return tool && wraps.reduce((inner, { wrap }) => wrap(inner), tool);
}

function register({ pi }: Entry, name: string): void {
  const tool = resolve(name);
  if (!tool) return;
  if (typeof tool.execute !== "function") throw new TypeError(`defineTool: tool ${name} has no execute function`);
  if (tool.callers && !tool.callers.includes("model"))
    throw new Error(`Tool ${name}: callers without "model" is not supported by primed`);
  pi.registerTool({
    ...tool,
    name,
    defaultActive: !tool.deferred,
    execute(id: string, args: unknown, signal: AbortSignal, onUpdate: (update: unknown) => void) {
      const current = resolve(name);
      if (!current) throw new Error(`Tool ${name} is no longer installed`);
      return execute(current, id, args, signal, onUpdate);
    },
  });
}

/** Of sections with one key, the last to be installed is shown. */
async function render(sections: readonly Section[], signal: AbortSignal | undefined): Promise<string[]> {
  const all = extensions();
  const agent = {
    get tools() {
      return host.call<object[]>("tools.list", { active: true });
    },
  };
  const input = lacking("section input", "read", { conversationId, agent, env: undefined, shown: {} });
  const texts: string[] = [];
  for (let section of sections) {
    const { key } = section;
    if (all.flatMap(({ sections = [] }) => sections).findLast((other) => other.key === key) !== section) continue;
    for (const wrap of all.flatMap(({ wraps = [] }) => wraps))
      if (wrap.kind === "section" && wrap.section === key) section = wrap.wrap(section);
    const text = await section.render(input, contextOf(signal));
    if (text) texts.push(section.tag === false ? text : `<${key}>\n${text}\n</${key}>`);
  }
  return texts;
}
