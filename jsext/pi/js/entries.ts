// ctx.sessionManager: the journal as extensions see it, without primed's own entries.

import { host } from "./host.ts";
import type { Entry, Message } from "./types.ts";

interface Place {
  id: string;
  cwd: string;
  name: string;
  file?: string;
  createdAt: string;
}

/** A stand-in for an entry of primed's own, which may still be a parent. */
interface Hidden {
  hidden: true;
  id: string;
  parentId: string | null;
  /** The session started afresh here. */
  fresh?: boolean;
}

interface TreeNode {
  entry: Entry;
  children: TreeNode[];
  label?: string;
}

let entries: Entry[] = [];
let leafId: string | null = null;
let readThrough = 0;
const byId = new Map<string, Entry>();
const labels = new Map<string, string>();
/** For each hidden entry, its nearest ancestor that is not. */
const standIns = new Map<string, string | null>();

function catchUp(): void {
  const page = host.call<{ entries: (Entry | Hidden)[]; through: number }>("session.entries", readThrough);
  readThrough = page.through;
  for (const entry of page.entries) {
    const parent = entry.parentId ?? null;
    const parentId = parent !== null && standIns.has(parent) ? (standIns.get(parent) ?? null) : parent;
    if (!("type" in entry)) {
      if (entry.fresh) entries = [];
      standIns.set(entry.id, parentId);
      leafId = parentId;
      continue;
    }
    entry.parentId = parentId;
    entries.push(entry);
    byId.set(entry.id, entry);
    leafId = entry.id;
    if (entry.type !== "label") continue;
    if (entry.label) labels.set(entry.targetId as string, entry.label as string);
    else labels.delete(entry.targetId as string);
  }
}

/** Returns an entry's ancestors and then itself. Parents that go in a circle are followed once round. */
export function pathTo(last: Entry | undefined, known: Map<string, Entry>): Entry[] {
  const path: Entry[] = [];
  for (let entry = last; entry && path.length < known.size; entry = known.get(entry.parentId ?? "")) path.push(entry);
  return path.reverse();
}

const branch = (fromId: string | null = leafId): Entry[] => pathTo(byId.get(fromId ?? ""), byId);

/** The entries of a branch that its last compaction leaves in force. */
export function contextEntries(path: Entry[]): Entry[] {
  const at = path.findLastIndex((entry) => entry.type === "compaction");
  if (at < 0) return path;
  const kept = path.findIndex((entry) => entry.id === path[at].firstKeptEntryId);
  return [path[at], ...path.slice(kept < 0 ? at : kept, at), ...path.slice(at + 1)];
}

/** What an entry gives the model's context, in pi's shapes. */
export function messagesOf(entry: Entry): Message[] {
  const timestamp = Date.parse(entry.timestamp);
  const { customType, content, display, details, summary, tokensBefore, fromId } = entry;
  switch (entry.type) {
    case "message":
      return [entry.message as Message];
    case "custom_message":
      return [{ role: "custom", customType, content, display, details, timestamp }];
    case "compaction":
      return [{ role: "compactionSummary", summary, tokensBefore, timestamp }];
    case "branch_summary":
      return [{ role: "branchSummary", summary, fromId, timestamp }];
  }
  return [];
}

const projection = () => project(contextEntries(branch()));

/** Applies the edits among these entries to their messages. */
export function project(selected: Entry[]) {
  const edits = new Map(
    selected.filter((entry) => entry.type === "context_edit").map((e) => [e.targetId, e.replacement]),
  );
  const projected = selected.map((sourceEntry, i) => {
    const edit = edits.get(sourceEntry.id) as object | null | undefined;
    const dropped = edit === null || (i > 0 && sourceEntry.type === "compaction");
    return {
      sourceEntry,
      messages: dropped ? [] : messagesOf(sourceEntry).map((message) => ({ ...message, ...edit })),
    };
  });
  return { entries: projected, messages: projected.flatMap(({ messages }) => messages) };
}

function tree(): TreeNode[] {
  const nodes = new Map<string | null, TreeNode>(
    entries.map((entry) => [entry.id, { entry, children: [], label: labels.get(entry.id) }]),
  );
  const roots: TreeNode[] = [];
  for (const node of nodes.values()) (nodes.get(node.entry.parentId)?.children ?? roots).push(node);
  return roots;
}

function current<Args extends unknown[], Result>(read: (...args: Args) => Result): (...args: Args) => Result {
  return (...args) => {
    catchUp();
    return read(...args);
  };
}

const place = (): Place => host.call<Place>("session.place");

export const sessionManager = {
  getCwd: () => place().cwd,
  getSessionId: () => place().id,
  getSessionFile: () => place().file,
  getSessionDir: () => place().file?.replace(/\/[^/]*$/, "") ?? "",
  getSessionName: () => place().name || undefined,
  isPersisted: () => place().file !== undefined,
  getHeader() {
    const { id, createdAt, cwd } = place();
    return { type: "session", version: 3, id, timestamp: createdAt, cwd };
  },
  getEntries: current(() => [...entries]),
  getEntry: current((id: string) => byId.get(id)),
  getChildren: current((id: string) => entries.filter((entry) => entry.parentId === id)),
  getBranch: current(branch),
  getTree: current(tree),
  getLeafId: current(() => leafId),
  getLeafEntry: current(() => byId.get(leafId ?? "")),
  getLabel: current((id: string) => labels.get(id)),
  buildContextEntries: current(() => contextEntries(branch())),
  buildSessionProjection: current(projection),
  buildSessionContext: current(() => ({ messages: projection().messages })),
  appendMessage: (message: Message) => host.call<string>("session.append", { type: "message", message }),
  appendCustomEntry: (customType: string, data?: unknown) =>
    host.call<string>("session.append", { type: "custom", customType, data }),
};

export const context = { sessionManager: () => sessionManager };
