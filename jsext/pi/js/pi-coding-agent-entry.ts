// What extensions get as pi-coding-agent. The rest of pi-coding-agent.ts is loaded when it is first used.

import type { ToolDefinition } from "./pi-coding-agent.ts";
import type { TSchema } from "./typebox.ts";

/** Lets the type checker infer the parameters of a tool that is defined apart from its registration. */
export function defineTool<Parameters extends TSchema, Details>(
  tool: ToolDefinition<Parameters, Details>,
): ToolDefinition<Parameters, Details> {
  return tool;
}

declare const native: { extend<T>(common: object): T };

export default native.extend<object>({ defineTool });
