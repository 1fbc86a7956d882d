import { table } from "./console-table.ts";
import { format, type InspectOptions, inspect } from "./inspect.ts";

type Level = "info" | "warn" | "error";
declare const native: { log(level: Level, text: string): void };

const counts = new Map<string, number>();
const clocks = new Map<string, number>();
let indent = "";

function write(level: Level, args: unknown[]): void {
  const [first] = args;
  const text = args.length === 1 && typeof first === "string" ? first : format(...args);
  native.log(level, indent ? indent + text.replaceAll("\n", `\n${indent}`) : text);
}

const log = (...args: unknown[]): void => write("info", args);

function group(...args: unknown[]): void {
  if (args.length > 0) log(...args);
  indent += "  ";
}

function timeLog(label = "default", ...args: unknown[]): void {
  const start = clocks.get(label);
  if (start === undefined) write("warn", [`No such label '${label}'`]);
  else log("%s: %dms", label, Date.now() - start, ...args);
}

export const console = {
  log,
  info: log,
  debug: log,
  dirxml: log,
  table: (data: unknown, columns?: string[]): void =>
    log(Object(data) === data ? table(data as object, columns) : data),
  warn: (...args: unknown[]): void => write("warn", args),
  error: (...args: unknown[]): void => write("error", args),
  dir: (value: unknown, options?: InspectOptions): void => log(inspect(value, options)),
  trace: (...args: unknown[]): void => log(Object.assign(new Error(format(...args)), { name: "Trace" }).stack),
  assert(condition: unknown, ...args: unknown[]): void {
    if (!condition) write("warn", [args.length > 0 ? `Assertion failed: ${format(...args)}` : "Assertion failed"]);
  },
  count(label = "default"): void {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },
  countReset: (label = "default"): void => void counts.delete(label),
  group,
  groupCollapsed: group,
  groupEnd(): void {
    indent = indent.slice(2);
  },
  time: (label = "default"): void => void clocks.set(label, Date.now()),
  timeLog,
  timeEnd(label = "default"): void {
    timeLog(label);
    clocks.delete(label);
  },
  /** As in Node when the output is not a terminal. */
  clear(): void {},
};

export default console;
