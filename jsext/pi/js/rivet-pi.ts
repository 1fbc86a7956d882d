// @rivet-dev/pi: an agent is a registry of extensions, and a model.

import type { RegistryReader } from "./pi-durable-install.ts";

export class Agent {
  constructor(
    readonly model: string | undefined,
    readonly registry: RegistryReader | undefined,
  ) {}
}

export function pi({ model, registry, ...rest }: { model?: string; registry?: RegistryReader } = {}): Agent {
  const [other] = Object.keys(rest);
  if (other) throw new Error(`The option ${other} of @rivet-dev/pi is not supported by primed`);
  if (model !== undefined && typeof model !== "string") throw new TypeError('model must be a string, "provider/id"');
  return new Agent(model, registry);
}
