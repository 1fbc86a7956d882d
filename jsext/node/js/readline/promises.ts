import type { Loose } from "../callable.ts";
import { whenAborted } from "../errors.ts";
import { Interface as WithCallbacks } from "../readline-interface.ts";

export class Interface extends WithCallbacks {
  override question(query: string, options?: { signal?: AbortSignal }): Promise<string> {
    return new Promise((resolve, reject) => {
      const unwatch = whenAborted(options?.signal, reject);
      super.question(query, options, (line: string) => {
        unwatch();
        resolve(line);
      });
    });
  }
}

export const createInterface = (source: Loose, output?: Loose): Interface => new Interface(source, output);
