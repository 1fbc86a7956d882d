import { tag } from "./pairs.ts";
import { type BufferSource, TextDecoder, TextEncoder } from "./text.ts";
import { ReadableStream, type ReadableStreamDefaultController } from "./web-readable.ts";
import { deferred, invalidState, type Strategy } from "./web-stream-core.ts";
import { WritableStream, type WritableStreamDefaultController } from "./web-writable.ts";

type Controller<O> = {
  readonly desiredSize: number | null;
  enqueue(chunk: O): void;
  error(reason?: unknown): void;
  terminate(): void;
};

type Transformer<I, O> = {
  start?(controller: Controller<O>): unknown;
  transform?(chunk: I, controller: Controller<O>): unknown;
  flush?(controller: Controller<O>): unknown;
  cancel?(reason: unknown): unknown;
};

export class TransformStream<I = unknown, O = I> {
  readonly readable: ReadableStream<O>;
  readonly writable: WritableStream<I>;
  #input!: WritableStreamDefaultController;
  #output!: ReadableStreamDefaultController<O>;
  /** Resolved while the readable side wants a chunk. */
  #wanted = deferred();
  #blocked = true;
  #ended = false;

  constructor(transformer: Transformer<I, O> = {}, writes?: Strategy<I>, reads?: Strategy<O>) {
    const started = deferred<unknown>();
    const controller = this.#controller();
    const orFail = async (step: () => unknown) => {
      try {
        await step();
      } catch (reason) {
        controller.error(reason);
        throw reason;
      }
    };
    const transform = transformer.transform ?? ((chunk: I) => controller.enqueue(chunk as unknown as O));
    this.writable = new WritableStream<I>(
      {
        start: (input) => {
          this.#input = input;
          return started.promise;
        },
        write: async (chunk) => {
          if (this.#blocked) await this.#wanted.promise;
          await orFail(() => transform.call(transformer, chunk, controller));
        },
        close: () => orFail(() => transformer.flush?.(controller)).then(() => this.#closeOutput()),
        abort: (reason) => orFail(() => transformer.cancel?.(reason)).then(() => this.#output.error(reason)),
      },
      writes,
    );
    this.readable = new ReadableStream<O>(
      {
        start: (output) => {
          this.#output = output;
          return started.promise;
        },
        pull: () => {
          this.#blocked = false;
          this.#wanted.resolve();
        },
        cancel: (reason) => {
          this.#ended = true;
          this.#stopInput(reason);
          return transformer.cancel?.(reason);
        },
      },
      { highWaterMark: reads?.highWaterMark ?? 0, size: reads?.size },
    );
    started.resolve(transformer.start?.(controller));
  }

  #controller(): Controller<O> {
    const stream = this;
    return {
      get desiredSize() {
        return stream.#output.desiredSize;
      },
      enqueue: (chunk) => {
        // The readable side pulls again if it still wants more.
        if (!this.#blocked) [this.#blocked, this.#wanted] = [true, deferred()];
        this.#output.enqueue(chunk);
      },
      error: (reason) => {
        this.#ended = true;
        this.#output.error(reason);
        this.#stopInput(reason);
      },
      terminate: () => {
        this.#closeOutput();
        this.#stopInput(invalidState("TransformStream has been terminated"));
      },
    };
  }

  #closeOutput(): void {
    if (!this.#ended) this.#output.close();
    this.#ended = true;
  }

  #stopInput(reason: unknown): void {
    this.#input.error(reason);
    this.#wanted.reject(reason);
  }
}

export class TextDecoderStream extends TransformStream<BufferSource, string> {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;

  constructor(...args: ConstructorParameters<typeof TextDecoder>) {
    const decoder = new TextDecoder(...args);
    const pass = (text: string, to: Controller<string>) => text && to.enqueue(text);
    super({
      transform: (chunk, to) => pass(decoder.decode(chunk, { stream: true }), to),
      flush: (to) => pass(decoder.decode(), to),
    });
    ({ encoding: this.encoding, fatal: this.fatal, ignoreBOM: this.ignoreBOM } = decoder);
  }
}

export class TextEncoderStream extends TransformStream<string, Uint8Array> {
  readonly encoding = "utf-8";

  constructor() {
    const pass = (text: string, to: Controller<Uint8Array>) => text && to.enqueue(new TextEncoder().encode(text));
    let half = ""; // of a surrogate pair
    super({
      transform(chunk, to) {
        const text = `${half}${chunk}`;
        half = text.charCodeAt(text.length - 1) >> 10 === 0xd800 >> 10 ? text.slice(-1) : "";
        pass(text.slice(0, text.length - half.length), to);
      },
      flush: (to) => pass(half, to),
    });
  }
}

export class CountQueuingStrategy {
  readonly highWaterMark: number;
  readonly size = (_chunk: unknown): number => 1;

  constructor(init: { highWaterMark: number }) {
    this.highWaterMark = Number(init.highWaterMark);
  }
}

export class ByteLengthQueuingStrategy extends CountQueuingStrategy {
  override readonly size = (chunk: unknown): number => (chunk as BufferSource).byteLength;
}

tag({ TransformStream, TextDecoderStream, TextEncoderStream });
