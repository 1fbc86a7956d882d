import { AsyncLocalStorage, AsyncResource } from "node:async_hooks";
import { readFile } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const store = new AsyncLocalStorage(), other = new AsyncLocalStorage();
const seenBy = (schedule) => store.run("kept", () => new Promise((resolve) => schedule(() => resolve(store.getStore()))));

export default [
  async () => [await Promise.all([3, 1, 2].map((n) => store.run(n, async () => { await sleep(n); await null; return store.getStore(); }))), store.getStore()],
  () => Promise.all([setTimeout, setImmediate, queueMicrotask, process.nextTick, (done) => readFile("absent", done)].map(seenBy)),
  () => store.run(1, () => other.run(2, () => [store.getStore(), other.getStore(), store.exit(() => store.getStore()), store.run(3, (n) => n + store.getStore(), 4), store.getStore()])),
  () => { try { store.run(1, () => { throw new Error("e"); }); } catch { return [store.getStore()]; } },
  () => { const [bound, snapshot] = store.run("then", () => [AsyncResource.bind(() => store.getStore()), AsyncLocalStorage.snapshot()]); return store.run("now", () => [bound(), snapshot(() => store.getStore())]); },
  () => new Promise((resolve) => setTimeout(async () => { other.enterWith("in"); await sleep(1); const before = other.getStore(); other.disable(); resolve([before, other.getStore()]); })),
];
