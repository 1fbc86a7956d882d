// An MCP server on stdio, with one tool.
import { createInterface } from "node:readline";

const number = { type: "number" };
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "sums", version: "1.0.0" },
  }),
  "tools/list": () => ({
    tools: [
      {
        name: "divide",
        description: "Divides one number by another",
        inputSchema: { type: "object", properties: { a: number, b: number }, required: ["a", "b"] },
      },
    ],
  }),
  "tools/call": ({ arguments: { a, b } }) => ({
    content: [{ type: "text", text: b ? `${a} ÷ ${b} = ${a / b}` : "cannot divide by zero" }],
    isError: !b,
  }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const outcome = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: method } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
}
