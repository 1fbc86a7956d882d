// The types of pi-agent-core. Its agent loop is not supported.

export type { AgentMessage, ThinkingLevel } from "./pi-ai-types.ts";
export type { AgentToolResult, AgentToolUpdateCallback } from "./pi-coding-agent.ts";
export type { BuiltinTool as AgentTool } from "./pi-coding-agent-tools.ts";
