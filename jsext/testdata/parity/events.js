import EventEmitter, { EventEmitter as Named, errorMonitor, getEventListeners, on, once, setMaxListeners } from "node:events";
import { inherits } from "node:util";

const logged = (act) => async () => { const log = []; await act(new EventEmitter(), (...args) => log.push(args.join())); return log; };

export default [
  () => [EventEmitter === Named, EventEmitter.defaultMaxListeners, new EventEmitter().emit("none"), (class extends EventEmitter {}).absent],
  logged((e, say) => { e.on("a", () => say(1)).prependListener("a", () => say(0)).once("a", say); e.emit("a", 2, 3); e.emit("a"); say(e.listenerCount("a"), e.eventNames()); }),
  logged((e, say) => { const second = () => say("still"); e.on("a", () => e.off("a", second)).on("a", second); e.emit("a"); e.emit("a"); }),
  logged((e, say) => { e.on("removeListener", (n) => say("-", n)).on("newListener", (n) => say("+", n)).once("x", say).on("y", say); e.removeAllListeners(); say(e.eventNames()); }),
  logged((e, say) => { e.once("x", say); say(e.listeners("x")[0] === say, e.rawListeners("x")[0].listener === say, getEventListeners(e, "x").length); e.off("x", say); say(e._eventsCount); }),
  () => { function Old() { EventEmitter.call(this); } inherits(Old, EventEmitter); const [a, b] = [new Old(), new Old()]; a.on("x", () => {}); return [a.emit("x"), b.emit("x"), a instanceof EventEmitter]; },
  () => { const mixed = Object.assign({}, EventEmitter.prototype); let got; mixed.on("x", function () { got = this === mixed; }).emit("x"); return got; },
  () => new EventEmitter().emit("error", new RangeError("r")),
  () => new EventEmitter().emit("error", "text"),
  () => new EventEmitter().on("x", 1),
  logged((e, say) => e.on(errorMonitor, () => say("seen")).on("error", () => say("handled")).emit("error", 1)),
  () => { const e = new EventEmitter(); setMaxListeners(3, e, new AbortController().signal); return e.getMaxListeners(); },
  async () => { const e = new EventEmitter(); setTimeout(() => e.emit("x", 1, 2)); return [await once(e, "x"), e.eventNames()]; },
  () => { const e = new EventEmitter(); setTimeout(() => e.emit("error", new TypeError("t"))); return once(e, "x"); },
  () => once(new EventEmitter(), "x", { signal: AbortSignal.abort() }),
  async () => { const c = new AbortController(); setTimeout(() => c.abort()); return (await once(c.signal, "abort"))[0].type; },
  logged(async (e, say) => { setTimeout(() => { e.emit("n", 1); e.emit("n", 2); e.emit("stop"); }); for await (const [n] of on(e, "n", { close: ["stop"] })) say(n); say(e.eventNames()); }),
  async () => { const e = new EventEmitter({ captureRejections: true }); e.on("x", async () => { throw new Error("late"); }).emit("x"); return (await once(e, "error"))[0].message; },
];
