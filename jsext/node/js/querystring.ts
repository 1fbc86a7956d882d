import { Buffer } from "./buffer.ts";

type Options = {
  maxKeys?: number;
  decodeURIComponent?(text: string): string;
  encodeURIComponent?(text: string): string;
};

/** Keeps what is malformed, where decodeURIComponent throws. */
const decodeLeniently = (text: string): string =>
  text.replace(/(%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());

export function parse(query: string, separator?: string, equals?: string, options?: Options) {
  const fields: Record<string, string | string[]> = Object.create(null);
  if (typeof query !== "string") return fields;
  const [sign, custom] = [equals || "=", options?.decodeURIComponent];
  const decode = (text: string) =>
    custom ? custom(text.replaceAll("+", "%20")) : decodeLeniently(text.replaceAll("+", " "));
  for (const pair of query.split(separator || "&", (options?.maxKeys ?? 1000) || undefined).filter(Boolean)) {
    const [name, ...rest] = pair.split(sign);
    const [key, value] = [decode(name), decode(rest.join(sign))];
    fields[key] = key in fields ? [fields[key], value].flat() : value;
  }
  return fields;
}

export function stringify(fields: unknown, separator?: string, equals?: string, options?: Options): string {
  if (typeof fields !== "object" || fields === null) return "";
  const encode = options?.encodeURIComponent ?? encodeURIComponent;
  const text = (value: unknown) =>
    ["string", "bigint", "boolean"].includes(typeof value) || Number.isFinite(value) ? encode(String(value)) : "";
  return Object.entries(fields)
    .flatMap(([key, values]) => [values].flat().map((value) => encode(key) + (equals || "=") + text(value)))
    .join(separator || "&");
}

const encodeText = encodeURIComponent;

export { decodeLeniently as unescape, encodeText as escape, parse as decode, stringify as encode };
