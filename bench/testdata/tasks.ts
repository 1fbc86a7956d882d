import { defineExtension, defineTask, defineTool } from "@earendil-works/pi-durable";
import { Type } from "typebox";

const Count = defineTask({
  name: "count",
  version: 1,
  initial: () => ({ phase: "step", done: 0 }),
  phases: {
    step(task, runtime, context) {
      const done = task.state.checkpoint.done + 1;
      const next = { status: "running", checkpoint: { phase: "step", done } };
      const last = { status: "terminal", outcome: { status: "completed", result: done } };
      return runtime.commit(() => (done < task.input.steps ? next : last), context);
    },
  },
  abort: (_task, runtime, context) =>
    runtime.commit(() => ({ status: "terminal", outcome: { status: "aborted" } }), context),
});

const count = defineTool({
  name: "count",
  description: "Run rounds of tasks, and add up their steps.",
  parameters: Type.Object({ rounds: Type.Integer(), tasks: Type.Integer(), steps: Type.Integer() }),
  async execute({ rounds, tasks, steps }, api, context) {
    let total = 0;
    for (let round = 0; round < rounds; round++) {
      const create = () => api.createTask(Count, { steps }, { ownership: { kind: "conversation" } }, context);
      const ids = await Promise.all(Array.from({ length: tasks }, create));
      for (const id of ids) total += (await api.waitForTask(id, context)).state.outcome.result;
    }
    return { output: [{ type: "text", text: String(total) }] };
  },
});

export default defineExtension({ name: "counting", tools: [count], tasks: [Count] });
