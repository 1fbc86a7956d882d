import assert from "node:assert/strict";
import { mock, test } from "node:test";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Value } from "typebox/value";
import { tool } from "./index.ts";

const ctx = { cwd: "." } as ExtensionContext;

test("the schema asks for a text", () => {
  assert.ok(Value.Check(tool.parameters, { text: "one" }));
  assert.ok(!Value.Check(tool.parameters, {}));
});

test("it counts words, and reports progress", async () => {
  const onUpdate = mock.fn();
  const result = await tool.execute("call", { text: "one two  three" }, new AbortController().signal, onUpdate, ctx);
  assert.deepEqual(result.details, { words: 3 });
  assert.equal(onUpdate.mock.callCount(), 1);
});

test("a blank text is an error", async () => {
  const result = await tool.execute("call", { text: " " }, undefined, undefined, ctx);
  assert.equal(result.isError, true);
});

test("it stops when aborted", async () => {
  await assert.rejects(async () => tool.execute("call", { text: "one" }, AbortSignal.abort(), undefined, ctx));
});
