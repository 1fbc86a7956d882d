// pi.events: how one session's extensions talk to each other.

import { host } from "./host.ts";

type Listener = (data: unknown) => unknown;

function emit(channel: string, data?: unknown): void {
  for (const { name, path, value } of host.registered<Listener>("channel", channel)) {
    if (name !== channel) continue;
    try {
      Promise.resolve(value(data)).catch((thrown) => host.report(path, thrown));
    } catch (thrown) {
      host.report(path, thrown);
    }
  }
}

export const api = {
  events: (path: string) => ({
    emit,
    on: (channel: string, listener: Listener) => host.register(path, "channel", channel, undefined, listener),
  }),
};
