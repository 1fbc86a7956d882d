import type { Loose } from "../callable.ts";
import * as callbacks from "../stream-pipeline.ts";

export function pipeline(...stages: Loose[]): Promise<unknown> {
  const last = stages.at(-1);
  const isStage = typeof last !== "object" || last?.on || last?.getWriter || last?.writable || Array.isArray(last);
  const options = isStage ? {} : stages.pop();
  return new Promise((resolve, reject) => {
    callbacks.run(stages, options ?? {}, (error, value) => (error ? reject(error) : resolve(value)));
  });
}

export function finished(stream: unknown, options?: callbacks.Watch): Promise<void> {
  return new Promise((resolve, reject) => {
    callbacks.finished(stream, options, (error) => (error ? reject(error) : resolve()));
  });
}
