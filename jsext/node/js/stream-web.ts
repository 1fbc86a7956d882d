export { ReadableStream, ReadableStreamDefaultController, ReadableStreamDefaultReader } from "./web-readable.ts";
export {
  ByteLengthQueuingStrategy,
  CountQueuingStrategy,
  TextDecoderStream,
  TextEncoderStream,
  TransformStream,
} from "./web-transform.ts";
export { WritableStream, WritableStreamDefaultController, WritableStreamDefaultWriter } from "./web-writable.ts";
