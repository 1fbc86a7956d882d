import { DOMException } from "./dom-exception.ts";
import { inRange, throwLater } from "./errors.ts";
import { Event } from "./event.ts";

type Listener = ((event: Event) => void) | { handleEvent(event: Event): void };
type Entry = { type: string; listener: Listener; once?: boolean };

export class EventTarget {
  #entries: Entry[] = [];

  addEventListener(type: string, listener: Listener | null, options?: { once?: boolean; signal?: AbortSignal }): void {
    if (!listener || options?.signal?.aborted) return;
    if (this.#entries.some((entry) => entry.type === type && entry.listener === listener)) return;
    this.#entries.push({ type, listener, once: options?.once });
    options?.signal?.addEventListener("abort", () => this.removeEventListener(type, listener));
  }

  removeEventListener(type: string, listener: Listener | null): void {
    this.#entries = this.#entries.filter((entry) => entry.type !== type || entry.listener !== listener);
  }

  dispatchEvent(event: Event): boolean {
    event.target = event.currentTarget = this;
    for (const entry of this.#entries.slice()) {
      const { type, listener } = entry;
      if (type !== event.type || event.cancelBubble || !this.#entries.includes(entry)) continue;
      if (entry.once) this.removeEventListener(type, listener);
      try {
        if (typeof listener === "function") listener.call(this, event);
        else listener.handleEvent(event);
      } catch (error) {
        throwLater(error);
      }
    }
    return !event.defaultPrevented;
  }
}

let abort: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal extends EventTarget {
  onabort: ((event: Event) => void) | null = null;
  /** Never undefined once aborted. */
  #reason: unknown;
  #followers?: AbortSignal[];

  static {
    abort = (first, reason = new DOMException("This operation was aborted", "AbortError")) => {
      // Every follower is marked before any listener runs.
      const marked: AbortSignal[] = [];
      const queue = [first];
      for (const signal of queue) {
        if (signal.aborted) continue;
        signal.#reason = reason;
        marked.push(signal);
        queue.push(...(signal.#followers ?? []));
      }
      for (const signal of marked) {
        signal.addEventListener("abort", signal.onabort);
        signal.dispatchEvent(new Event("abort"));
      }
    };
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  static timeout(millis: number): AbortSignal {
    const signal = new AbortSignal();
    const expire = () => abort(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    setTimeout(expire, inRange("delay", millis, 2 ** 32 - 1));
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    const follower = new AbortSignal();
    for (const signal of signals) {
      if (signal.aborted) return AbortSignal.abort(signal.reason);
      signal.#followers ??= [];
      signal.#followers.push(follower);
    }
    return follower;
  }

  get aborted(): boolean {
    return this.#reason !== undefined;
  }

  get reason(): unknown {
    return this.#reason;
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.#reason;
  }
}

export class AbortController {
  readonly signal = new AbortSignal();

  abort(reason?: unknown): void {
    abort(this.signal, reason);
  }
}
