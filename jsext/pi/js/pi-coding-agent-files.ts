// The agent's folders, and turns at changing a file.

import path from "node:path";
import { host } from "./host.ts";

const folders = host.call<{ agent: string; project: string }>("agent.folders");

/** The path of a project's agent folder from its root. */
export const CONFIG_DIR_NAME = folders.project;
export const getAgentDir = (): string => folders.agent;

/** The last turn that was asked for at each path. The lock alone would not keep turns in order. */
const lastTurns = new Map<string, Promise<unknown>>();

async function whileLocked<T>(file: string, change: () => T | Promise<T>): Promise<T> {
  const turn = new AbortController();
  try {
    await new Promise((locked, failed) => host.request("files.hold", file, turn.signal, locked).catch(failed));
    return await change();
  } finally {
    turn.abort();
  }
}

/** Runs change while no other, nor the write or edit tool of any session, has the file. */
export function withFileMutationQueue<T>(file: string, change: () => T | Promise<T>): Promise<T> {
  const key = path.resolve(file);
  const result = Promise.resolve(lastTurns.get(key)).then(() => whileLocked(key, change));
  const forget = (): unknown => lastTurns.get(key) === over && lastTurns.delete(key);
  const over = result.then(forget, forget);
  lastTurns.set(key, over);
  return result;
}
