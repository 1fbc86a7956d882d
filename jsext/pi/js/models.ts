// ctx.model and ctx.modelRegistry, and the providers that extensions register.

import { host } from "./host.ts";
import * as replies from "./pi-ai-stream.ts";
import type { Model } from "./pi-ai-types.ts";

type Named = Pick<Model, "provider" | "id">;
export type ProviderConfig = Partial<Pick<Model, "api" | "baseUrl">> & {
  models?: Partial<Model>[];
  [member: string]: unknown;
};
export type ResolvedRequestAuth =
  { ok: true; apiKey?: string; headers?: Record<string, string> } | { ok: false; error: string };

const removers = new Map<string, () => void>();

function withdraw(kind: string, name: string): void {
  removers.get(`${kind} ${name}`)?.();
  removers.delete(`${kind} ${name}`);
}

/** The session refuses, by name, every request that such a registration claims. */
function claim(path: string, kind: string, name: unknown, definition: unknown): void {
  if (typeof name !== "string" || !name) throw new TypeError(`A ${kind} needs a name`);
  withdraw(kind, name);
  removers.set(`${kind} ${name}`, host.register(path, kind, name, undefined, definition));
}

export const api = {
  registerProvider: (path: string) => (provider: string | { id: string }, config?: ProviderConfig) =>
    claim(path, "provider", typeof provider === "string" ? provider : provider?.id, config ?? {}),
  unregisterProvider: () => (name: string) => withdraw("provider", name),
  registerVirtualModel: (path: string) => (model: Named & Record<string, unknown>) =>
    claim(path, "virtual-model", `${model.provider}/${model.id}`, model),
  unregisterVirtualModel: () => (provider: string, id: string) => withdraw("virtual-model", `${provider}/${id}`),
};

const claims = (name = "") => host.registered<ProviderConfig>("provider", name);
const getAll = (): Model[] => host.call<Model[] | null>("models.list", {}) ?? [];
const current = (): Model | undefined => host.call<Model | undefined>("models.current");
const usable = (): string[] => host.call<string[]>("models.usable", {}).filter((name) => claims(name).length === 0);

/** Also finds the session's own model, which need not be listed. */
function find(provider: string, id: string): Model | undefined {
  const listed = host.call<Model | undefined>("models.find", { provider, id });
  return listed ?? [current()].find((model) => model?.provider === provider && model.id === id);
}

async function getApiKeyAndHeaders({ provider, id }: Named): Promise<ResolvedRequestAuth> {
  if (provider === "replay") return { ok: true };
  if (claims(provider).length > 0)
    return { ok: false, error: `${provider}: pi.registerProvider is not supported by primed` };
  try {
    const { apiKey, headers } = await host.request<{ apiKey: string; headers: Record<string, string> }>(
      "models.credentials",
      { provider, id },
    );
    return { ok: true, apiKey: apiKey || undefined, headers: Object.keys(headers).length > 0 ? headers : undefined };
  } catch (error) {
    return { ok: false, error: (error as Error).message };
  }
}

async function getApiKey(model: Named): Promise<string | undefined> {
  const auth = await getApiKeyAndHeaders(model);
  return auth.ok ? auth.apiKey : undefined;
}

function getAvailable(): Model[] {
  const providers = usable();
  return getAll().filter((model) => providers.includes(model.provider));
}

// These load the module only when they are called.
const complete: typeof replies.complete = (...args) => replies.complete(...args);
const stream: typeof replies.stream = (...args) => replies.stream(...args);

export const modelRegistry = {
  getAll,
  getAvailable,
  find,
  getApiKey,
  getApiKeyAndHeaders,
  getApiKeyForProvider: (provider: string) => getApiKey({ provider, id: "" }),
  hasConfiguredAuth: ({ provider }: Named): boolean => provider === "replay" || usable().includes(provider),
  getProviderAuthStatus: (provider: string) => ({ configured: usable().includes(provider) }),
  getProviderDisplayName: (provider: string): string => provider,
  isUsingOAuth: (_model: Named): boolean => false,
  // The catalog has only chat models.
  findOfType: (type: string, provider: string, id: string) => (type === "chat" ? find(provider, id) : undefined),
  /** The files are read at each use, so there is nothing to refresh. */
  refresh: async () => ({ aborted: false, errors: new Map<string, Error>() }),
  getError(): string | undefined {
    try {
      return void usable();
    } catch (error) {
      return (error as Error).message;
    }
  },
  complete,
  completeSimple: complete,
  stream,
  streamSimple: stream,
  registerProvider: api.registerProvider(""),
  unregisterProvider: api.unregisterProvider(),
  registerVirtualModel: api.registerVirtualModel(""),
  unregisterVirtualModel: api.unregisterVirtualModel(),
  getRegisteredProviderIds: (): string[] => claims().map(({ name }) => name),
  getRegisteredProviderConfig: (name: string): ProviderConfig | undefined => claims(name)[0]?.value,
};

declare const native: { complete(object: object, label: string): void };

native.complete(modelRegistry, "ctx.modelRegistry");

export const context = { model: current, modelRegistry: () => modelRegistry, scopedModels: () => [] };
