// Readable streams as async iterables, and the reverse.
import type { Loose } from "./callable.ts";
import { aborted, wrongType } from "./errors.ts";
import type { Callback, Options } from "./stream-base.ts";
import { finished } from "./stream-pipeline.ts";
import { Readable } from "./stream-readable.ts";

export async function* chunks(stream: Readable, destroyOnReturn: boolean): AsyncGenerator<Loose> {
  let wake = () => {};
  let outcome: { error?: Error } | undefined;
  const onReadable = () => wake();
  stream.on("readable", onReadable);
  const unwatch = finished(stream, { writable: false }, (error) => {
    outcome = { error };
    wake();
  });
  try {
    for (;;) {
      const chunk = stream.destroyed ? null : stream.read();
      if (chunk !== null) yield chunk;
      else if (outcome?.error) throw outcome.error;
      else if (outcome) return;
      else {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
    }
  } finally {
    if (destroyOnReturn && !stream.readableEnded) stream.destroy(outcome ? undefined : aborted());
    else {
      stream.off("readable", onReadable);
      unwatch();
    }
  }
}

export function from(source: Loose, options?: Options): Readable {
  const items: Loose = typeof source === "string" || source instanceof Buffer ? [source] : source;
  const open = items?.[Symbol.asyncIterator] ?? items?.[Symbol.iterator];
  if (!open) throw wrongType("iterable", "an instance of Iterable", source);
  const iterator = open.call(items);
  let pulling = false;
  async function pull(): Promise<void> {
    pulling = true;
    for (let hungry = true; hungry; ) {
      const { value, done } = await iterator.next();
      const chunk = done ? null : await value;
      if (chunk === null && !done) {
        throw Object.assign(new TypeError("May not write null values to stream"), { code: "ERR_STREAM_NULL_VALUES" });
      }
      hungry = stream.push(chunk);
    }
    pulling = false;
  }
  const stream: Readable = new Readable({
    objectMode: true,
    highWaterMark: 1,
    ...options,
    read() {
      if (!pulling) pull().catch((error) => stream.destroy(error));
    },
    destroy(error: Error | null, done: Callback) {
      Promise.resolve(iterator.return?.()).then(() => done(error), done);
    },
  });
  return stream;
}

type Visitor = (chunk: Loose) => Loose;

async function* flatMapped(stream: Readable, expand: Visitor): AsyncGenerator<Loose> {
  for await (const chunk of stream) yield* await expand(chunk);
}

async function* taken(stream: Readable, count: number): AsyncGenerator<Loose> {
  let left = count;
  if (left <= 0) return;
  for await (const chunk of stream) {
    yield chunk;
    if (--left <= 0) return;
  }
}

async function search(stream: Readable, test: Visitor): Promise<{ chunk: unknown } | undefined> {
  for await (const chunk of stream) if (await test(chunk)) return { chunk };
}

async function reduce(stream: Readable, combine: (sum: Loose, chunk: Loose) => Loose, ...sum: Loose[]): Promise<Loose> {
  for await (const chunk of stream) sum[0] = sum.length > 0 ? await combine(sum[0], chunk) : chunk;
  if (sum.length === 0) throw new TypeError("Reduce of an empty stream requires an initial value");
  return sum[0];
}

const flatMap = (stream: Readable, expand: Visitor): Readable => from(flatMapped(stream, expand));

/** Readable's array-like methods. They take one chunk at a time. */
export const operators = {
  flatMap,
  reduce,
  map: (stream: Readable, change: Visitor) => flatMap(stream, async (chunk) => [await change(chunk)]),
  filter: (stream: Readable, test: Visitor) => flatMap(stream, async (chunk) => ((await test(chunk)) ? [chunk] : [])),
  drop: (stream: Readable, count: number) => flatMap(stream, (chunk) => (count-- > 0 ? [] : [chunk])),
  take: (stream: Readable, count: number) => from(taken(stream, count)),
  find: async (stream: Readable, test: Visitor) => (await search(stream, test))?.chunk,
  some: async (stream: Readable, test: Visitor) => Boolean(await search(stream, test)),
  every: async (stream: Readable, test: Visitor) => !(await search(stream, async (chunk) => !(await test(chunk)))),
  async forEach(stream: Readable, visit: Visitor): Promise<void> {
    for await (const chunk of stream) await visit(chunk);
  },
  async toArray(stream: AsyncIterable<unknown>): Promise<Loose[]> {
    const all = [];
    for await (const chunk of stream) all.push(chunk);
    return all;
  },
};
