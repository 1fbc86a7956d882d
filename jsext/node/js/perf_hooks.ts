declare const native: { origin: number; now(): number };

type Entry = { name: string; entryType: string; startTime: number; duration: number; detail: unknown };
type Moment = string | number;
type Span = { start?: Moment; end?: Moment; duration?: number; detail?: unknown };

let entries: Entry[] = [];

function record(name: string, entryType: string, startTime: number, duration: number, detail: unknown = null): Entry {
  const entry = { name: String(name), entryType, startTime, duration, detail };
  entries.push(entry);
  return entry;
}

function timeOf(moment: Moment | undefined): number | undefined {
  if (typeof moment !== "string") return moment;
  const mark = entries.findLast((entry) => matches(entry, moment, "mark"));
  if (!mark) throw new DOMException(`The "${moment}" performance mark has not been set`, "SyntaxError");
  return mark.startTime;
}

const matches = (entry: Entry, name = entry.name, type = entry.entryType) =>
  entry.name === name && entry.entryType === type;

const list = (name?: string, type?: string): Entry[] =>
  entries.filter((entry) => matches(entry, name, type)).sort((a, b) => a.startTime - b.startTime);

function clear(name: string | undefined, type: string): void {
  entries = entries.filter((entry) => !matches(entry, name, type));
}

export const performance = {
  timeOrigin: native.origin,
  now: (): number => native.now(),
  mark: (name: string, options?: { startTime?: number; detail?: unknown }): Entry =>
    record(name, "mark", options?.startTime ?? native.now(), 0, options?.detail),
  measure(name: string, from?: string | Span, to?: string): Entry {
    const span: Span = typeof from === "object" ? from : { start: from };
    const [start, stop] = [timeOf(span.start), timeOf(to ?? span.end)];
    const end = stop ?? (start !== undefined && span.duration !== undefined ? start + span.duration : native.now());
    const begin = start ?? end - (span.duration ?? end);
    return record(name, "measure", begin, end - begin, span.detail);
  },
  getEntries: (): Entry[] => list(),
  getEntriesByName: list,
  getEntriesByType: (type: string): Entry[] => list(undefined, type),
  clearMarks: (name?: string): void => clear(name, "mark"),
  clearMeasures: (name?: string): void => clear(name, "measure"),
};
