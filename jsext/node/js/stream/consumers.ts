import { Buffer } from "../buffer.ts";
import { bytesOf, type Data } from "../bytes.ts";
import type { Loose } from "../callable.ts";

type Source = AsyncIterable<Data>;

export async function buffer(source: Source): Promise<Buffer> {
  const parts = [];
  for await (const chunk of source) parts.push(bytesOf(chunk));
  return Buffer.concat(parts);
}

export const arrayBuffer = async (source: Source): Promise<ArrayBufferLike> => (await buffer(source)).buffer;
export const blob = async (source: Source): Promise<unknown> => new (globalThis as Loose).Blob([await buffer(source)]);
export const text = async (source: Source): Promise<string> => (await buffer(source)).toString().replace(/^\ufeff/, "");
export const json = async (source: Source): Promise<unknown> => JSON.parse(await text(source));
