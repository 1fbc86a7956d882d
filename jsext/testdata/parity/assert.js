import assert, { AssertionError } from "node:assert";
import strict, { equal } from "node:assert/strict";

const told = (act) => async () => { try { await act(); return "passed"; } catch (e) { return [e instanceof AssertionError, e.code, e.operator, e.message]; } };
const boom = () => { throw Object.assign(new TypeError("boom"), { code: 7 }); };

export default [
  ...[
    () => assert(0, "own words"), () => assert.equal(1, "1"), () => assert.equal(1, 2), () => equal(1, "1"), () => strict.notEqual(1, 1),
    () => equal("a rather long text", 12345), () => equal({}, {}),
    () => assert.deepEqual({ a: [1] }, { a: ["1"] }), () => assert.deepEqual([1], [2]), () => strict.deepEqual({ a: 1, b: [1, 2] }, { a: 1, b: [1, 3] }), () => strict.notDeepEqual([1], [1]),
    () => assert.partialDeepStrictEqual({ a: 1, b: [1, 2, 3] }, { b: [1, 3] }),
    () => assert.match("abc", /z/), () => assert.doesNotMatch("abc", /b/), () => assert.fail(), () => assert.ifError(new Error("e")), () => assert.ok(false, new RangeError("mine")),
    () => assert.throws(boom, TypeError), () => assert.throws(boom, RangeError), () => assert.throws(boom, /bang/), () => assert.throws(boom, { code: 7, message: /oo/ }), () => assert.throws(boom, (e) => e.code === 7),
    () => assert.throws(() => {}, TypeError, "why"), () => assert.doesNotThrow(boom), () => assert.doesNotThrow(boom, RangeError),
    () => assert.rejects(async () => boom(), { name: "TypeError" }), () => assert.rejects(Promise.resolve()), () => assert.doesNotReject(async () => {}),
  ].map(told),
  () => assert.throws(boom, { code: 8 }),
  () => assert.partialDeepStrictEqual({ a: 1 }, { a: 1, b: 2 }),
  () => assert.rejects(() => 1),
  () => equal(1),
  () => assert.strict === strict,
];
