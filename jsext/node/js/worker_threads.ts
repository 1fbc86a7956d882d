// What the main thread sees of node:worker_threads. There is no other thread.
import { uncloneable } from "./clone.ts";

export default {
  isMainThread: true,
  isInternalThread: false,
  threadId: 0,
  parentPort: null,
  workerData: null,
  markAsUncloneable(value: unknown): void {
    if (Object(value) === value) uncloneable.add(value as object);
  },
};
