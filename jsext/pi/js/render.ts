// Turns what a tool's renderCall and renderResult return into text.

import { host } from "./host.ts";
import { keyHint, keyText } from "./pi-coding-agent-ui.ts";
import type { Component } from "./pi-tui-components.ts";
import { type Theme, theme } from "./theme.ts";
import type { ToolResult } from "./types.ts";

declare const native: {
  /** Joins lines without their padding. */
  unpad(lines: string[]): string;
  /** Says whether the tool's schema allows these arguments as they are. */
  accepts(toolName: string, args: unknown): boolean;
};

type Drawing = string | Component | undefined | null;

interface Renderers {
  renderCall?(args: unknown, theme: Theme, context: object): Drawing;
  renderResult?(result: ToolResult, options: object, theme: Theme, context: object): Drawing;
}

interface Call {
  toolName: string;
  toolCallId: string;
  args: unknown;
  /** The entry file of the tool's extension. */
  path: string;
  result?: ToolResult;
  isError?: boolean;
}

const width = 120;
/** Bounds the states that calls which never got a result leave behind. */
const maxStates = 1000;
/** What renderCall left for renderResult, by call. */
const states = new Map<string, object>();

function contextOf(call: Call, state: object): object {
  const finished = call.result !== undefined;
  return {
    args: call.args,
    toolCallId: call.toolCallId,
    state,
    cwd: host.context(undefined).cwd,
    lastComponent: undefined,
    executionStarted: finished,
    argsComplete: true,
    isPartial: !finished,
    isError: call.isError ?? false,
    expanded: false,
    showImages: false,
    durationMs: undefined,
    outputPad: 0,
    invalidate() {},
    keyText: (binding: string) => keyText(binding),
    keyHint: (binding: string, description: string) => keyHint(binding, description),
  };
}

function draw(call: Call, render: (tool: Renderers) => Drawing): string | undefined {
  try {
    const drawing = render(host.definition<Renderers>(call.toolName) ?? {});
    if (drawing === undefined || drawing === null) return undefined;
    if (typeof drawing === "string") return drawing;
    if (typeof drawing.render !== "function") {
      throw new TypeError(
        `A renderer of ${call.toolName} returned neither a string nor a component with render(width)`,
      );
    }
    return native.unpad([drawing.render(width)].flat().map(String));
  } catch (thrown) {
    // Arguments that break the schema are the caller's fault, and the call's result says so.
    if (native.accepts(call.toolName, call.args)) host.report(call.path, thrown);
    return undefined;
  }
}

export function renderCall(call: Call): string | undefined {
  return draw(call, (tool) => {
    const state = {};
    if (tool.renderResult) states.set(call.toolCallId, state);
    if (states.size > maxStates) states.delete(states.keys().next().value as string);
    return tool.renderCall?.(call.args, theme, contextOf(call, state));
  });
}

export function renderResult(call: Call & { result: ToolResult }): string | undefined {
  const context = contextOf(call, states.get(call.toolCallId) ?? {});
  states.delete(call.toolCallId);
  // In pi a failure always has details, so renderers read them unchecked.
  const result = call.isError ? { details: {}, ...call.result, isError: true } : call.result;
  return draw(call, (tool) => tool.renderResult?.(result, { expanded: false, isPartial: false }, theme, context));
}
