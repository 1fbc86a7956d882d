// @earendil-works/pi-durable/tools: primed's built-in tools, in pi-durable's shape.

import { defineExtension } from "./pi-durable.ts";
import type { DurableResult, Tool } from "./pi-durable-types.ts";

interface Builtin extends Omit<Tool, "execute"> {
  execute(id: string, args: unknown, signal: AbortSignal | undefined): Promise<DurableResult>;
}

declare function require(name: "@earendil-works/pi-coding-agent"): Record<string, (cwd: string) => Builtin>;
declare const process: { cwd(): string };

function builtin(name: string, factory: string, options: object | undefined): Tool {
  const [option] = Object.keys(options ?? {});
  if (option) throw new Error(`The option ${option} of pi-durable's ${factory} is not supported by primed`);
  let made: Builtin | undefined;
  const inner = (): Builtin => (made ??= require("@earendil-works/pi-coding-agent")[factory](process.cwd()));
  const tool: Tool = {
    name,
    replay: name === "read" ? "safe" : "unsafe",
    get description() {
      return inner().description;
    },
    get parameters() {
      return inner().parameters;
    },
    async execute(args, api, context) {
      const { content, ...rest } = await inner().execute(api.callId, args, context.abortSignal);
      return { ...rest, output: content };
    },
  };
  // A copy lacks the mark, so only an unchanged tool is left to primed's own.
  return Object.defineProperty(tool, Symbol.for("primed.builtin"), { value: true });
}

export const createReadTool = (options?: object): Tool => builtin("read", "createReadTool", options);
export const createWriteTool = (options?: object): Tool => builtin("write", "createWriteTool", options);
export const createEditTool = (options?: object): Tool => builtin("edit", "createEditTool", options);
export const createBashTool = (options?: object): Tool => builtin("bash", "createBashTool", options);

export function createCodingTools(options?: object) {
  const tools = [createReadTool(options), createWriteTool(), createEditTool(), createBashTool()];
  return Object.assign(defineExtension({ name: "coding-tools" }), { tools });
}

export const CodingTools = createCodingTools();
