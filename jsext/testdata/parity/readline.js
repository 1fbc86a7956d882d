import { once } from "node:events";
import readline from "node:readline";
import { createInterface } from "node:readline/promises";
import { PassThrough, Readable } from "node:stream";

const lines = async (input) => { const all = []; for await (const line of readline.createInterface({ input, crlfDelay: Infinity })) all.push(line); return all; };

export default [
  () => lines(Readable.from(["a\r", "\nb\n\nc\rd", Buffer.of(0xc3), Buffer.of(0xb1)])),
  async () => (await lines(Readable.from(Array(3).fill("x\n".repeat(1500))))).length,
  () => lines(new Readable({ read() { this.destroy(new RangeError("r")); } })),
  async () => { const log = [], rl = readline.createInterface(Readable.from("1\n2\n")).on("line", (line) => log.push(line)); await once(rl, "close"); return log; },
  async () => { const input = new PassThrough(), output = new PassThrough(), rl = createInterface({ input, output }), answer = rl.question("Name? "); input.write("Ada\n"); return [await answer, `${output.read()}`]; },
  () => createInterface({ input: new PassThrough() }).question("?", { signal: AbortSignal.abort() }),
  () => { const rl = readline.createInterface({ input: new PassThrough() }); rl.close(); rl.question("?", () => {}); },
  () => { const out = new PassThrough(); readline.cursorTo(out, 2); readline.moveCursor(out, -1, 3); readline.clearLine(out, 0); return `${out.read()}`; },
  async () => { const seen = [], rl = readline.createInterface(Readable.from(["a\nb\n", "c\nd"])).on("line", (line) => seen.push(line)); return [await Array.fromAsync(rl), seen]; },
  async () => { const input = new PassThrough(), rl = createInterface({ input }), it = rl[Symbol.asyncIterator](), asked = [rl.question("?"), it.next(), it.next(), it.next()]; input.end("a\nb\nc\n"); return Promise.all(asked); },
];
