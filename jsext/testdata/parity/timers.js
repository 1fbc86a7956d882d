import timers from "node:timers";
import { scheduler, setImmediate, setInterval, setTimeout } from "node:timers/promises";

export default [
  async () => [await setTimeout(1, "t"), await setImmediate("i"), await scheduler.wait(1), await timers.promises.setTimeout(1, "p"), timers.setTimeout === globalThis.setTimeout],
  () => setTimeout(1e6, 0, { signal: AbortSignal.abort("why") }).catch((e) => [e.name, e.code, e.cause]),
  () => { const c = new AbortController(), slept = setTimeout(1e6, 0, { signal: c.signal }); c.abort(); return slept; },
  () => setTimeout(1, 0, { signal: 1 }),
  async () => { const all = []; for await (const v of setInterval(1, "v")) if (all.push(v) === 3) break; return all; },
  async () => { const c = new AbortController(); for await (const _ of setInterval(1, 0, { signal: c.signal })) c.abort(); },
];
