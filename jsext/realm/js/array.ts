async function fromAsync(
  items: AsyncIterable<unknown> | Iterable<unknown> | ArrayLike<unknown>,
  map?: (item: unknown, index: number) => unknown,
  self?: unknown,
): Promise<unknown[]> {
  const iterable = Symbol.asyncIterator in Object(items) || Symbol.iterator in Object(items);
  const all: unknown[] = [];
  for await (const item of iterable ? (items as AsyncIterable<unknown>) : Array.from(items as ArrayLike<unknown>)) {
    all.push(map ? await map.call(self, item, all.length) : item);
  }
  return all;
}

export { fromAsync as "Array.fromAsync" };
