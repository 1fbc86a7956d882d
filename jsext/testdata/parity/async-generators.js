const tick = () => new Promise((done) => setTimeout(done));
const settled = async (requests) => (await Promise.allSettled(requests)).map(({ value, reason }) => value ?? `threw ${reason}`);

export default [
  () => { async function* g(a) { const b = yield a; await tick(); yield Promise.resolve(b); return Promise.resolve(this.c); } const it = g.call({ c: 3 }, 1); return settled([it.next(), it.next(2), it.next(), it.next()]); },
  () => { async function* g() { try { yield Promise.reject("a"); } catch (e) { yield e; } await Promise.reject("b"); } const it = g(); return settled([it.next(), it.next(), it.next()]); },
  async () => { const log = []; async function* g() { try { yield 1; } finally { log.push("in"); await tick(); log.push("out"); } } for await (const _ of g()) break; return log; },
  () => { async function* g() { try { yield 1; } finally { yield 2; } } const it = g(); return settled([it.next(), it.return(Promise.resolve(7)), it.next(), it.throw("late")]); },
  async () => { const log = []; async function* inner() { try { log.push(yield 1); yield 2; } catch (e) { yield `caught ${e}`; } finally { await tick(); log.push("inner"); } } async function* g() { try { yield* inner(); } finally { log.push("outer"); } } const it = g(); return [await settled([it.next(), it.next("sent"), it.throw("x"), it.return(9), it.next()]), log]; },
  async () => { async function* inner() { yield 1; return 2; } async function* g() { yield yield* inner(); yield* [3, Promise.resolve(4)]; } return Array.fromAsync(g()); },
  () => { async function* g() { yield 1; } return settled([g().return(5), g().throw("early")]); },
];
