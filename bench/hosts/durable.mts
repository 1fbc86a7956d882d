// pi-durable on SQLite, with its default settings, behind the arguments that the workloads give primed.
import { existsSync, readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { BACKGROUND_CONTEXT as context } from "@earendil-works/chord/context";
import type { AssistantMessage, Message } from "@earendil-works/pi-ai";
import { openAICompletionsApi } from "@earendil-works/pi-ai/api/openai-completions.lazy";
import { createModels, createProvider } from "@earendil-works/pi-ai/models";
import {
  AssistantEntry,
  type Conversation,
  createRegistry,
  defineExtension,
  defineTool,
  Harness,
  ToolResultEntry,
  UserEntry,
} from "@earendil-works/pi-durable";
import { NodeExecutionEnv } from "@earendil-works/pi-durable/env/node";
import { openNodeSqliteStorage } from "@earendil-works/pi-durable/storage/sqlite/node";
import { CodingTools } from "@earendil-works/pi-durable/tools";
import { num, obj } from "@earendil-works/pi-schema";
import { serve } from "./serve.mts";

const agentDir = process.env.PI_CODING_AGENT_DIR;
const agent = { model: { provider: "loopback", modelId: "instant" } };

function loopbackModels() {
  const {
    baseUrl,
    apiKey,
    models: listed,
  } = JSON.parse(readFileSync(`${agentDir}/models.json`, "utf8")).providers.loopback;
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const defaults = { name: "instant", reasoning: false, input: ["text"], cost, maxTokens: 16384 };
  const models = createModels();
  models.setProvider(
    createProvider({
      id: "loopback",
      auth: { apiKey: { name: "loopback", resolve: async () => ({ auth: { apiKey } }) } },
      models: [{ ...defaults, ...listed[0], api: "openai-completions", provider: "loopback", baseUrl }],
      api: openAICompletionsApi(),
    }),
  );
  return models;
}

/** The tool of tally.ts. One instance serves every conversation, so it keeps their totals apart itself. */
function tallyExtension() {
  const totals = new Map<unknown, number>();
  const tally = defineTool({
    name: "tally",
    description: "Add to a running total.",
    parameters: obj({ amount: num() }),
    async execute({ amount }, { conversationId }) {
      const total = (totals.get(conversationId) ?? 0) + amount;
      totals.set(conversationId, total);
      return { output: [{ type: "text", text: `first edition, total=${total};` }], details: { total } };
    },
  });
  return defineExtension({ name: "tally", tools: [tally] });
}

const textOf = (message?: AssistantMessage) => message?.content.find((block) => block.type === "text")?.text ?? "";

async function ask(conversation: Conversation, prompt: string): Promise<string> {
  const submission = await conversation.submit({ type: "input", content: prompt }, context);
  const settled = await submission.wait(context);
  if (settled.status !== "done" || settled.type !== "input") throw new Error(JSON.stringify(settled));
  const answer = await conversation.commit((tx) => tx.entry(AssistantEntry, settled.answer), context);
  return textOf(answer?.model?.[0] as AssistantMessage);
}

/** Prints the reply's new text whenever a watcher sees it grow. */
async function stream(conversation: Conversation, prompt: string): Promise<void> {
  let printed = 0;
  const print = (text: string) => {
    if (text.length <= printed) return;
    console.log(JSON.stringify({ delta: text.slice(printed) }));
    printed = text.length;
  };
  const watch = await conversation.watch(context);
  watch.start(async (call) => {
    if (call.kind !== "value") return;
    const live = call.value.docs["pi.live"] as { generation?: { message?: AssistantMessage } } | undefined;
    print(textOf(live?.generation?.message));
  });
  print(await ask(conversation, prompt));
  await watch.stop();
}

/** Stores the messages of one of pi's session files. */
async function importSession(conversation: Conversation, path: string): Promise<void> {
  const [, ...lines] = readFileSync(path, "utf8").trimEnd().split("\n");
  await conversation.commit(async (tx) => {
    for (const line of lines) {
      const message: Message = JSON.parse(line).message;
      const model = [message];
      if (message.role === "toolResult") {
        await tx.appendEntry(ToolResultEntry, conversation.id, { model, data: { diagnostics: [] } });
      } else {
        await tx.appendEntry(message.role === "user" ? UserEntry : AssistantEntry, conversation.id, { model });
      }
    }
  }, context);
}

const text = { type: "string" } as const;
const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { print: { type: "boolean" }, mode: text, socket: text, fork: text, session: text, "session-id": text },
});
const registry = createRegistry();
registry.install(CodingTools);
if (existsSync(`${agentDir}/extensions/tally.ts`)) registry.install(tallyExtension());
const harness = await Harness.open(
  await openNodeSqliteStorage(`${agentDir}/sessions.sqlite`),
  { models: loopbackModels(), registry, env: () => new NodeExecutionEnv({ cwd: process.cwd() }) },
  context,
);
const create = () => harness.createConversation({ ownership: { kind: "ownerless" }, agent }, context);

if (flags.socket) {
  serve(flags.socket, async () => {
    const conversation = await create();
    return (prompt) => ask(conversation, prompt);
  });
} else {
  // The one session that has a name is the root conversation.
  const conversation = await (flags.session || flags["session-id"] ? harness.root(context, { agent }) : create());
  if (flags.fork) await importSession(conversation, flags.fork);
  if (flags.mode === "json") await stream(conversation, positionals[0]);
  else console.log(await ask(conversation, positionals[0]));
  await harness.close(context);
}
