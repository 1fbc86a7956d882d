// The context and context_with_system events. The history stays here between turns, so that only what is new or
// changed crosses to and from Go.

import { type Event, each, patch } from "./events.ts";

/** The history is the first `kept` messages of the last one, and then `added`. */
interface Update {
  type: string;
  kept: number;
  added: object[];
  /** The messages that the last answer lacked, by place. */
  supplied?: [place: number, message: object][];
  /** For context_with_system: the message that leads, and what the context handlers left, unless that is the history. */
  system?: object;
  left?: (number | object)[];
}

interface Answer {
  /** These places must be supplied before any handler runs. */
  lacks?: number[];
  /** The handlers left the first `same` messages and then `rest`, where a number is a place in the history. Neither is given if they changed nothing. */
  same?: number;
  rest?: unknown[];
  /** The system message, if one still leads. It counts in neither. */
  system?: unknown;
}

/** A message that has been written to leaves a gap. It will likely be again, so it is not watched a second time. */
const known: (object | undefined)[] = [];
const places = new Map<object, number>();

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
    const members = value as Record<string, unknown>;
    const names = Object.keys(value);
    for (let i = 0; i < names.length; i++) {
      const member = members[names[i]];
      if (typeof member === "object" && member !== null) members[names[i]] = wrap(member);
    }
    return new Proxy(value, traps);
  };
  return wrap(message);
}

function learn(given: object, place: number): void {
  const message = watched(given, () => {
    if (places.delete(message)) known[place] = undefined;
  });
  known[place] = message;
  places.set(message, place);
}

function gapsBefore(end: number): number[] {
  const gaps: number[] = [];
  if (places.size < known.length || known.length < end) {
    for (let place = 0; place < end; place++) if (!known[place]) gaps.push(place);
  }
  return gaps;
}

export async function context(update: Update, signal: AbortSignal): Promise<Answer> {
  const { type, kept, added, supplied = [], left } = update;
  const lacks = gapsBefore(kept);
  if (lacks.length > 0 && String(lacks) !== String(supplied.map(([place]) => place))) return { lacks };
  for (const message of known.splice(kept)) if (message) places.delete(message);
  const history = known.slice();
  for (const [place, message] of supplied) {
    if (place >= known.length) learn(message, place);
    history[place] = known[place] ?? message;
  }
  for (const message of added) {
    learn(message, history.length);
    history.push(known[history.length]);
  }
  const given = left?.map((item) => (typeof item === "number" ? history[item] : item)) ?? history;
  const event: Event = { type, messages: update.system ? [update.system].concat(given) : given };
  await each(event, signal, patch(event, "messages"));
  if (!Array.isArray(event.messages)) throw new TypeError("messages must be an array");
  const system = update.system && event.messages[0]?.role === "system" ? event.messages[0] : undefined;
  const messages = system ? event.messages.slice(1) : event.messages;
  let same = 0;
  while (known[same] && messages[same] === known[same]) same++;
  if (same === known.length && same === messages.length) return { system };
  return { system, same, rest: messages.slice(same).map((message) => places.get(message) ?? message) };
}
