// Commands and flags.

import { host } from "./host.ts";
import type { ExtensionContext } from "./types.ts";

interface Command {
  description?: string;
  handler(args: string, ctx: ExtensionContext): unknown;
}

interface Flag {
  description?: string;
  type: "boolean" | "string";
  default?: boolean | string;
}

const removers = new Map<string, () => void>();

/** Registers under a name that each extension has only once. */
function replace(path: string, kind: string, name: string, info: unknown, value: unknown): void {
  const key = JSON.stringify([path, kind, name]);
  removers.get(key)?.();
  removers.set(key, host.register(path, kind, name, info, value));
}

export const api = {
  registerCommand: (path: string) => (name: string, command: Command) => {
    if (typeof name !== "string" || !/^\S+$/.test(name)) {
      throw new TypeError(`pi.registerCommand: ${JSON.stringify(name)} cannot be typed as a command`);
    }
    if (typeof command?.handler !== "function") throw new TypeError(`pi.registerCommand: /${name} has no handler`);
    replace(path, "command", name, { description: command.description }, command);
  },
  getCommands: () => () => host.call<unknown[]>("commands.list"),
  registerFlag: (path: string) => (name: string, flag: Flag) =>
    replace(path, "flag", name, { type: flag.type, description: flag.description }, flag),
  getFlag: () => (name: string) => {
    const flag = host.registered<Flag>("flag", name)[0]?.value;
    if (!flag) return undefined;
    const given = host.call<boolean | string | undefined>("flags.get", name);
    if (given === undefined) return flag.default;
    return flag.type === "boolean" ? given !== false && given !== "false" : String(given);
  },
};

export async function run(call: { name: string; path: string; args: string }, signal: AbortSignal): Promise<void> {
  const command = host.registered<Command>("command", call.name).find(({ path }) => path === call.path);
  if (!command) throw new Error(`/${call.name} is no longer registered`);
  try {
    await command.value.handler(call.args, host.context(signal));
  } catch (thrown) {
    if (!signal.aborted) host.report(call.path, thrown);
    throw thrown;
  }
}
