// The shapes that this layer's modules share.

export type TextContent = { type: "text"; text: string };
export type ImageContent = { type: "image"; data: string; mimeType: string };
export type Content = TextContent | ImageContent;

export interface Message {
  role: string;
  content?: unknown;
  [member: string]: unknown;
}

export interface Entry {
  type: string;
  id: string;
  parentId: string | null;
  timestamp: string;
  [member: string]: unknown;
}

export interface ToolResult<Details = unknown> {
  /** What the model reads. */
  content: Content[];
  /** For clients only. */
  details?: Details;
  isError?: boolean;
  /** Ends the run, if every result of the round says so. */
  terminate?: boolean;
}

export interface ExtensionContext {
  cwd: string;
  hasUI: boolean;
  signal: AbortSignal | undefined;
  [member: string]: unknown;
}
