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

interface String {
  toWellFormed(): string;
}
