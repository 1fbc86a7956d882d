import crypto from "node:crypto";
import { Blob, File } from "./blob.ts";
import { Pairs, tag } from "./pairs.ts";
import { URLSearchParams } from "./web-url.ts";

function entry(value: unknown, filename?: string): string | File {
  if (!(value instanceof Blob)) return `${value}`;
  if (value instanceof File && filename === undefined) return value;
  return new File([value], filename ?? "blob", value);
}

export class FormData extends Pairs<string | File> {
  override append(name: string, value: unknown, filename?: string): void {
    super.append(name, entry(value, filename));
  }

  override set(name: string, value: unknown, filename?: string): void {
    super.set(name, entry(value, filename));
  }
}

tag({ FormData });

const crlf = (text: string): string => text.replace(/\r\n?|\n/g, "\r\n");
const quote = (text: string): string => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;

/** Returns the form as multipart/form-data. The blob's type has the boundary. */
export function writeForm(form: FormData): Blob {
  const boundary = `----formdata-primed-${crypto.randomUUID()}`;
  const parts: unknown[] = [];
  for (const [name, value] of form) {
    parts.push(`--${boundary}\r\nContent-Disposition: form-data; name=${quote(crlf(name))}`);
    if (typeof value === "string") parts.push(`\r\n\r\n${crlf(value)}\r\n`);
    else {
      const type = value.type || "application/octet-stream";
      parts.push(`; filename=${quote(value.name)}\r\nContent-Type: ${type}\r\n\r\n`, value, "\r\n");
    }
  }
  return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}

export function readForm(content: Uint8Array, type: string): FormData {
  const form = new FormData();
  const data = Buffer.from(content);
  if (/^application\/x-www-form-urlencoded/i.test(type)) {
    for (const [name, value] of new URLSearchParams(data.toString())) form.append(name, value);
    return form;
  }
  const boundary = /^multipart\/form-data.*boundary="?([^";]+)/i.exec(type)?.[1];
  const sections = `\r\n${data.toString("latin1")}`.split(`\r\n--${boundary}`).slice(1);
  if (!boundary || !sections.pop()?.startsWith("--")) throw new TypeError("Failed to parse body as FormData.");
  for (const section of sections) {
    const gap = section.indexOf("\r\n\r\n");
    const head = Buffer.from(section.slice(0, gap), "latin1").toString();
    const body = Buffer.from(section.slice(gap + 4), "latin1");
    const [name, filename] = [/; *name="(.*?)"/i, /; *filename="(.*?)"/i].map((field) =>
      field.exec(head)?.[1].replace(/%(22|0D|0A)/g, decodeURIComponent),
    );
    if (gap < 0 || name === undefined) throw new TypeError("Failed to parse body as FormData.");
    const options = { type: /^content-type: *(.*)/im.exec(head)?.[1] ?? "text/plain" };
    form.append(name, filename === undefined ? body.toString() : new File([body], filename, options));
  }
  return form;
}
