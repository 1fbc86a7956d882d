import type { Loose } from "./callable.ts";
import * as promised from "./readline/promises.ts";
import { Interface } from "./readline-interface.ts";

type Done = () => void;

function send(stream: Loose, codes: string, done?: Done): boolean {
  if (stream && codes) return stream.write(codes, done);
  if (done) queueMicrotask(done);
  return true;
}

const step = (count: number, back: string, forth: string) =>
  count ? `\x1b[${Math.abs(count)}${count < 0 ? back : forth}` : "";

export default {
  Interface,
  createInterface: (source: Loose, output?: Loose): Interface => new Interface(source, output),
  clearLine: (stream: Loose, side: number, done?: Done) =>
    send(stream, `\x1b[${side < 0 ? 1 : side > 0 ? 0 : 2}K`, done),
  clearScreenDown: (stream: Loose, done?: Done) => send(stream, "\x1b[0J", done),
  moveCursor: (stream: Loose, x: number, y: number, done?: Done) =>
    send(stream, step(x, "D", "C") + step(y, "A", "B"), done),
  cursorTo: (stream: Loose, x: number, y?: number | Done, done?: Done) =>
    typeof y === "number" ? send(stream, `\x1b[${y + 1};${x + 1}H`, done) : send(stream, `\x1b[${x + 1}G`, y ?? done),
  get promises() {
    return { Interface: promised.Interface, createInterface: promised.createInterface };
  },
};
