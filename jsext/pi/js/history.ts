// The context event. The history stays here between turns, so that only what is new or changed crosses to and from Go.

import { type Event, each, patch } from "./events.ts";

/** The history is the first `kept` messages of the last one, and then `added`. */
interface Update {
  kept: number;
  added: object[];
}

interface Answer {
  /** Fewer than `kept` are here as they were sent, so no handler has run. */
  onlyKept?: number;
  /** The handlers left the first `same` messages and then `rest`, where a number is a place in the history. Neither is given if they changed nothing. */
  same?: number;
  rest?: unknown[];
}

const known: object[] = [];
/** Where each known message is, as long as nothing in it has been changed. */
const places = new Map<object, number>();
/** How many of the first known messages are as they were sent. */
let intact = 0;

/** Calls changed at any write to a value from JSON, or to anything in it. Comparing at each turn would cost as much as copying. */
function watched(message: object, changed: () => void): object {
  const traps: ProxyHandler<object> = {
    defineProperty(target, name, descriptor) {
      changed();
      return Reflect.defineProperty(target, name, descriptor);
    },
    deleteProperty(target, name) {
      changed();
      return Reflect.deleteProperty(target, name);
    },
  };
  const wrap = (value: object): object => {
    for (const [name, member] of Object.entries(value)) {
      if (typeof member === "object" && member !== null) Object.defineProperty(value, name, { value: wrap(member) });
    }
    return new Proxy(value, traps);
  };
  return wrap(message);
}

function learn(given: object): void {
  const place = known.length;
  const message = watched(given, () => {
    if (places.delete(message)) intact = Math.min(intact, place);
  });
  known.push(message);
  places.set(message, place);
}

export async function context({ kept, added }: Update, signal: AbortSignal): Promise<Answer> {
  if (intact < kept) return { onlyKept: intact };
  for (const message of known.splice(kept)) places.delete(message);
  added.forEach(learn);
  intact = known.length;
  const event: Event = { type: "context", messages: known.slice() };
  await each(event, signal, patch(event, "messages"));
  const { messages } = event;
  if (!Array.isArray(messages)) throw new TypeError("messages must be an array");
  let same = 0;
  while (same < intact && messages[same] === known[same]) same++;
  if (same === known.length && same === messages.length) return {};
  return { same, rest: messages.slice(same).map((message) => places.get(message) ?? message) };
}

export async function contextWithSystem(event: Event, signal: AbortSignal): Promise<unknown> {
  await each(event, signal, patch(event, "messages"));
  return event.messages;
}
