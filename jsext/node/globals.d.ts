// The globals of the Node layer, for the type checker.

declare const AbortController: typeof import("./js/abort.ts").AbortController;
declare const AbortSignal: typeof import("./js/abort.ts").AbortSignal;
declare type AbortSignal = import("./js/abort.ts").AbortSignal;
declare const Buffer: typeof import("./js/buffer.ts").Buffer;
declare const DOMException: typeof import("./js/dom-exception.ts").DOMException;
declare const console: typeof import("./js/console.ts").console;
declare const process: typeof import("./js/process.ts").process;
declare const setTimeout: typeof import("./js/timers.ts").setTimeout;
declare const setInterval: typeof import("./js/timers.ts").setInterval;
declare const setImmediate: typeof import("./js/timers.ts").setImmediate;
declare const clearTimeout: typeof import("./js/timers.ts").clearTimeout;
declare const clearInterval: typeof import("./js/timers.ts").clearInterval;
declare const clearImmediate: typeof import("./js/timers.ts").clearImmediate;
declare const queueMicrotask: typeof import("./js/timers.ts").queueMicrotask;
