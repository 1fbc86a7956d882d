import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createReadStream, createWriteStream, readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

type Given = { text: string; rows: object[]; size: number };

/** Each returns the size that it was given, if it did its work. */
const jobs: Record<string, (given: Given, update: (value: object) => void) => unknown> = {
  argument: ({ text }) => text.length,
  rows: ({ rows }) => ({ content: [{ type: "text", text: String(rows.length * 100) }], details: { rows } }),
  updates({ size }, update) {
    for (let i = 0; i < size / 500; i++) update({ content: [{ type: "text", text: `step ${i}` }], details: { i } });
    return size;
  },
  files() {
    writeFileSync("copy", readFileSync("data", "utf8"));
    return readFileSync("copy").length;
  },
  split: () => readFileSync("data", "utf8").split("\n").join("\n").length,
  base64: () => Buffer.from(readFileSync("data").toString("base64"), "base64").length,
  hash: ({ size }) => createHash("sha256").update(readFileSync("data")).digest("hex") && size,
  json: () => JSON.parse(JSON.stringify({ text: readFileSync("data", "utf8") })).text.length,
  exec: () => execFileSync("cat", ["data"], { maxBuffer: 1e9 }).length,
  async spawn() {
    let text = "";
    for await (const chunk of spawn("cat", ["data"]).stdout) text += chunk;
    return text.length;
  },
  async lines() {
    let size = 0;
    for await (const line of createInterface({ input: createReadStream("data") })) size += line.length + 1;
    return size;
  },
  async lineEvents() {
    let size = 0;
    const lines = createInterface({ input: createReadStream("data") });
    await once(
      lines.on("line", (line) => (size += line.length + 1)),
      "close",
    );
    return size;
  },
  async writes({ size }) {
    const file = createWriteStream("copy");
    for (let i = 0; i < size / 250; i++) file.write(`${"x".repeat(249)}\n`);
    await once(file.end(), "close");
    return file.bytesWritten;
  },
  async generator({ size }) {
    async function* pieces() {
      for (let i = 0; i < size / 250; i++) yield 250;
    }
    let total = 0;
    for await (const piece of pieces()) total += piece;
    return total;
  },
  fetch: async ({ text }) => (await (await fetch(text)).text()).length,
};

export default function (pi: ExtensionAPI) {
  for (const [name, job] of Object.entries(jobs)) {
    const execute = async (_id: string, given: Given, _signal: unknown, update: () => void) => job(given, update);
    pi.registerTool({ name, label: name, description: name, parameters: { type: "object" }, execute });
  }
}
