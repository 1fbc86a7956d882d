import type { Loose } from "./callable.ts";
import { coded, whenAborted } from "./errors.ts";
import { EventEmitter, listen, queued } from "./events.ts";
import { StringDecoder } from "./string_decoder.ts";

type Options = { input: Loose; output?: Loose; prompt?: string; signal?: AbortSignal };

/** The event that gives the iterator a chunk's lines at once, when nobody else listens for them. */
const LINES = Symbol("lines");

/** Reads lines from a stream. It never edits them as a terminal would. */
export class Interface extends EventEmitter {
  input: Loose;
  output: Loose;
  terminal = false;
  closed = false;
  paused = false;
  #prompt: string;
  #decoder = new StringDecoder();
  #partial = "";
  #afterReturn = false;
  #answer?: (line: string) => void;
  #lines?: AsyncIterableIterator<string>;

  constructor(source: Loose, output?: Loose) {
    super();
    const options: Options = source?.input ? source : { input: source, output };
    this.input = options.input;
    this.output = options.output;
    this.#prompt = options.prompt ?? "> ";
    const unlisten = listen(this.input, {
      data: (chunk) => this.#receive(chunk),
      error: (error) => this.emit("error", error),
      end: () => {
        if (this.#partial) this.emit("line", this.#partial);
        this.close();
      },
    });
    this.once("close", unlisten);
    this.once(
      "close",
      whenAborted(options.signal, () => queueMicrotask(() => this.close())),
    );
    this.input.resume();
  }

  #receive(chunk: string | Uint8Array): void {
    const decoded = this.#decoder.write(chunk);
    if (!decoded) return;
    const text = this.#afterReturn && decoded[0] === "\n" ? decoded.slice(1) : decoded;
    this.#afterReturn = decoded.endsWith("\r");
    const lines = (text.includes("\r") ? text.replaceAll("\r\n", "\n").replaceAll("\r", "\n") : text).split("\n");
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() as string;
    if (!this.#answer && this.listenerCount("line") === 1 && this.emit(LINES, lines)) return;
    for (let i = 0; i < lines.length; i++) {
      const answer = this.#answer;
      if (answer) {
        this.#answer = undefined;
        answer(lines[i]);
      } else this.emit("line", lines[i]);
    }
  }

  question(query: string, ...rest: Loose[]): unknown {
    if (this.closed) throw coded(Error, "ERR_USE_AFTER_CLOSE", "readline was closed");
    const [callback, signal] = [rest.pop(), rest[0]?.signal];
    if (signal?.aborted) return;
    const unwatch = whenAborted(signal, () => {
      this.#answer = undefined;
    });
    this.#answer ??= (line) => {
      unwatch();
      callback(line);
    };
    this.resume().output?.write(query);
  }

  write(data: string | Uint8Array): void {
    this.resume().#receive(data);
  }

  prompt(): void {
    this.resume().output?.write(this.#prompt);
  }

  setPrompt(prompt: string): void {
    this.#prompt = prompt;
  }

  getPrompt(): string {
    return this.#prompt;
  }

  pause(): this {
    return this.#turn("pause");
  }

  resume(): this {
    return this.#turn("resume");
  }

  #turn(how: "pause" | "resume"): this {
    if (this.closed || this.paused === (how === "pause")) return this;
    this.paused = !this.paused;
    this.input[how]();
    this.emit(how);
    return this;
  }

  close(): void {
    if (this.closed) return;
    this.pause();
    this.closed = true;
    this.emit("close");
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<string> {
    this.#lines ??= queued<string>(this, { close: ["close"], highWaterMark: 1024 }, (receive) => ({
      line: (line) => receive([line]),
      [LINES]: receive,
    }));
    return this.#lines;
  }
}
