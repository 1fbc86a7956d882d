// The web platform's globals, for the type checker.

declare const atob: typeof import("./js/text.ts").atob;
declare const btoa: typeof import("./js/text.ts").btoa;
declare const structuredClone: typeof import("./js/clone.ts").structuredClone;
declare const TextDecoder: typeof import("./js/text.ts").TextDecoder;
declare type TextDecoder = import("./js/text.ts").TextDecoder;
declare const TextEncoder: typeof import("./js/text.ts").TextEncoder;
declare type TextEncoder = import("./js/text.ts").TextEncoder;
declare const URL: typeof import("./js/web-url.ts").URL;
declare type URL = import("./js/web-url.ts").URL;
declare const URLSearchParams: typeof import("./js/web-url.ts").URLSearchParams;
declare type URLSearchParams = import("./js/web-url.ts").URLSearchParams;
declare const Blob: typeof import("./js/blob.ts").Blob;
declare type Blob = import("./js/blob.ts").Blob;
declare const File: typeof import("./js/blob.ts").File;
declare type File = import("./js/blob.ts").File;
declare const FormData: typeof import("./js/form-data.ts").FormData;
declare type FormData = import("./js/form-data.ts").FormData;
declare const Headers: typeof import("./js/headers.ts").Headers;
declare type Headers = import("./js/headers.ts").Headers;
declare const Request: typeof import("./js/fetch-messages.ts").Request;
declare type Request = import("./js/fetch-messages.ts").Request;
declare const Response: typeof import("./js/fetch-messages.ts").Response;
declare type Response = import("./js/fetch-messages.ts").Response;
declare const ReadableStream: typeof import("./js/web-readable.ts").ReadableStream;
declare type ReadableStream<T = unknown> = import("./js/web-readable.ts").ReadableStream<T>;
declare const WritableStream: typeof import("./js/web-writable.ts").WritableStream;
declare type WritableStream<T = unknown> = import("./js/web-writable.ts").WritableStream<T>;
declare const fetch: typeof import("./js/fetch.ts").fetch;

interface String {
  toWellFormed(): string;
}
