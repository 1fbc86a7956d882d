import { aborted, whenAborted } from "../errors.ts";
import * as timers from "../timers.ts";

type Options = { signal?: AbortSignal };

function wait<T>(
  start: (done: () => void) => ReturnType<typeof timers.setTimeout>,
  value: T,
  options?: Options,
): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: ReturnType<typeof start> | undefined;
    const unwatch = whenAborted(options?.signal, (error) => {
      timer?.close();
      reject(error);
    });
    if (options?.signal?.aborted) return;
    timer = start(() => {
      unwatch();
      resolve(value);
    });
  });
}

export function setTimeout<T = void>(delay?: number, value?: T, options?: Options): Promise<T> {
  return wait((done) => timers.setTimeout(done, delay), value as T, options);
}

export function setImmediate<T = void>(value?: T, options?: Options): Promise<T> {
  return wait(timers.setImmediate, value as T, options);
}

export async function* setInterval<T>(delay?: number, value?: T, options?: Options): AsyncGenerator<T> {
  let [due, wake] = [0, () => {}];
  const unwatch = whenAborted(options?.signal, () => wake());
  const timer = timers.setInterval(() => {
    due++;
    wake();
  }, delay);
  try {
    while (!options?.signal?.aborted) {
      if (due > 0) {
        due--;
        yield value as T;
        continue;
      }
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
    }
    throw aborted(options.signal);
  } finally {
    timer.close();
    unwatch();
  }
}

export const scheduler = {
  wait: (delay: number, options?: Options): Promise<void> => setTimeout(delay, undefined, options),
  yield: (): Promise<void> => setImmediate(),
};
