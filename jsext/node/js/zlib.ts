import { Buffer } from "./buffer.ts";
import { bytesOf, type Data } from "./bytes.ts";
import type { Loose } from "./callable.ts";
import { checkFunction, coded, outOfRange } from "./errors.ts";
import type { Callback } from "./stream-base.ts";
import { Duplex } from "./stream-duplex.ts";

/** read gives some output, and an empty buffer when there is none for now. */
type Codec = { write(data: Uint8Array): void; flush(): void; end(): void; read(): ArrayBuffer; close(): void };
declare const native: {
  deflater(format: string, level: number): Codec;
  inflater(format: string): Codec;
  crc32(data: Uint8Array, sum: number): number;
};

type Options = { level?: number; maxOutputLength?: number; finishFlush?: number; dictionary?: unknown };
type Open = (options: Options) => Codec;

/** Bounds what one call gives, since a few kilobytes can inflate to fill the memory of every session. */
const MAX_OUTPUT = 2 ** 29;
const STEP = 2 ** 18;

const constants = {
  ...{ Z_NO_FLUSH: 0, Z_PARTIAL_FLUSH: 1, Z_SYNC_FLUSH: 2, Z_FULL_FLUSH: 3, Z_FINISH: 4, Z_BLOCK: 5 },
  ...{ Z_OK: 0, Z_STREAM_END: 1, Z_NEED_DICT: 2, Z_STREAM_ERROR: -2, Z_DATA_ERROR: -3, Z_BUF_ERROR: -5 },
  ...{ Z_NO_COMPRESSION: 0, Z_BEST_SPEED: 1, Z_BEST_COMPRESSION: 9, Z_DEFAULT_COMPRESSION: -1 },
  ...{ Z_DEFAULT_STRATEGY: 0, Z_DEFAULT_CHUNK: 16384, Z_DEFAULT_WINDOWBITS: 15, Z_DEFAULT_MEMLEVEL: 8 },
};

/** Returns the next output or null. With a finishFlush short of Z_FINISH, data may stop early. */
function output(codec: Codec, options: Options): Buffer | null {
  try {
    const bytes = codec.read();
    return bytes.byteLength > 0 ? Buffer.from(bytes) : null;
  } catch (error) {
    const lenient = (options.finishFlush ?? constants.Z_FINISH) !== constants.Z_FINISH;
    if (lenient && (error as Loose).code === "Z_BUF_ERROR") return null;
    throw error;
  }
}

function convert(open: Open, input: Buffer, options: Options): Buffer {
  const limit = Math.min(options.maxOutputLength ?? MAX_OUTPUT, MAX_OUTPUT);
  const codec = open(options);
  try {
    for (let at = 0; at < input.length; at += STEP) codec.write(input.subarray(at, at + STEP));
    codec.end();
    const parts = [];
    let size = 0;
    for (let part = output(codec, options); part; part = output(codec, options)) {
      size += part.length;
      if (size > limit)
        throw coded(RangeError, "ERR_BUFFER_TOO_LARGE", `Cannot create a Buffer larger than ${limit} bytes`);
      parts.push(part);
    }
    return Buffer.concat(parts);
  } finally {
    codec.close();
  }
}

/** Makes output only as fast as it is read. */
function createStream(open: Open, options: Options): Duplex {
  const codec = open(options);
  let whenSpent: (() => void) | undefined;
  const pump = () => {
    for (let part: Buffer | null; whenSpent; ) {
      try {
        part = output(codec, options);
      } catch (error) {
        stream.destroy(error);
        return;
      }
      if (part && !stream.push(part)) return;
      if (part) continue;
      const done = whenSpent;
      whenSpent = undefined;
      done?.();
    }
  };
  const drain = (done: () => void) => {
    whenSpent = done;
    pump();
  };
  const flushMark = Buffer.alloc(0);
  const stream: Loose = new Duplex({
    ...options,
    read: pump,
    write(chunk: Buffer, _: string, done: Callback) {
      if (chunk === flushMark) codec.flush();
      else codec.write(chunk);
      stream.bytesWritten += chunk.length;
      drain(done);
    },
    final(done: Callback) {
      codec.end();
      drain(() => {
        stream.push(null);
        done();
      });
    },
    destroy(error: Error | null, done: Callback) {
      codec.close();
      done(error);
    },
  });
  return Object.assign(stream, {
    bytesWritten: 0,
    close: (callback?: Callback) => void stream.destroy(null, callback),
    flush(...args: unknown[]) {
      const callback = args.find((arg) => typeof arg === "function");
      if (stream.writable) stream.write(flushMark, callback);
      else if (callback) queueMicrotask(callback as () => void);
    },
  });
}

function opener(format: string, compresses: boolean): Open {
  return ({ level = -1, dictionary }) => {
    if (dictionary) throw new Error("zlib's dictionary option is not supported by primed");
    if (!(level >= -1 && level <= 9)) throw outOfRange("options.level", -1, 9, level);
    return compresses ? native.deflater(format, level) : native.inflater(format);
  };
}

const zlib: Record<string, unknown> = {
  constants,
  ...constants,
  crc32: (data: Data, sum = 0): number => native.crc32(bytesOf(data), sum),
};

for (const [name, open] of Object.entries({
  gzip: opener("gzip", true),
  deflate: opener("zlib", true),
  deflateRaw: opener("raw", true),
  gunzip: opener("gzip", false),
  inflate: opener("zlib", false),
  inflateRaw: opener("raw", false),
  unzip: opener("either", false),
})) {
  zlib[`create${name[0].toUpperCase()}${name.slice(1)}`] = (options?: Options) => createStream(open, options ?? {});
  zlib[`${name}Sync`] = (data: Data, options?: Options) =>
    convert(open, bytesOf(data, "utf8", "buffer"), options ?? {});
  zlib[name] = (data: Data, ...rest: Loose[]) => {
    const [input, callback] = [bytesOf(data, "utf8", "buffer"), rest.pop()];
    checkFunction("callback", callback);
    setImmediate(() => {
      let result: Buffer;
      try {
        result = convert(open, input, rest[0] ?? {});
      } catch (error) {
        return callback(error);
      }
      callback(null, result);
    });
  };
}

export default zlib;
