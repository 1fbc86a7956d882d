import * as querystring from "node:querystring";
import { wrongType } from "./errors.ts";
import { URL } from "./web-url.ts";

const SLASHED = /^(https?|ftp|gopher|file|wss?):$/;

export class Url {
  protocol: string | null = null;
  slashes: boolean | null = null;
  auth: string | null = null;
  host: string | null = null;
  port: string | null = null;
  hostname: string | null = null;
  hash: string | null = null;
  search: string | null = null;
  query: string | object | null = null;
  pathname: string | null = null;
  path: string | null = null;
  href: string | null = null;

  format(): string {
    return format(this);
  }
}

function escapeUnsafe(text: string): string {
  return text.replace(/[\t\n\r "'<>\\^`{|}]/g, (c) => (c === "'" ? "%27" : encodeURIComponent(c)));
}

function readAuthority(url: Url, authority: string): void {
  const at = authority.lastIndexOf("@");
  if (at >= 0) url.auth = decodeURIComponent(authority.slice(0, at));
  const [, name, port] = /^(.*?)(?::(\d*))?$/s.exec(authority.slice(at + 1).toLowerCase()) as string[];
  const host = /[^ -~]/.test(name) ? new URL(`ws://${name}`).hostname : name;
  url.port = port || null;
  url.host = port ? `${host}:${port}` : host;
  url.hostname = host.replace(/^\[|\]$/g, "");
}

export function parse(text: string, parseQuery = false, slashesDenoteHost = false): Url {
  if (typeof text !== "string") throw wrongType("url", "of type string", text);
  const url = new Url();
  const [, scheme, middle, search, hash] = /^([a-z0-9.+-]+:)?([^?#]*)(\?[^#]*)?(#.*)?$/is.exec(text.trim()) as string[];
  let rest = middle.replaceAll("\\", "/");
  url.protocol = scheme?.toLowerCase() ?? null;
  const slashed = SLASHED.test(url.protocol ?? "");
  if (rest.startsWith("//") && (scheme || slashesDenoteHost || /^\/\/[^@/]+@[^@/]/.test(rest))) {
    url.slashes = true;
    rest = rest.slice(2);
  }
  if (url.protocol !== "javascript:" && (url.slashes || (scheme && !slashed))) {
    const authority = rest.split("/", 1)[0];
    readAuthority(url, authority);
    rest = rest.slice(authority.length);
  }
  url.hash = hash ? escapeUnsafe(hash) : null;
  url.search = search ? escapeUnsafe(search) : null;
  url.query = parseQuery ? querystring.parse(url.search?.slice(1) ?? "") : (url.search?.slice(1) ?? null);
  url.pathname = escapeUnsafe(rest) || (slashed && url.hostname ? "/" : null);
  url.path = (url.pathname ?? "") + (url.search ?? "") || null;
  url.href = format(url);
  return url;
}

function prefixed(mark: string, text?: string | null): string {
  return !text || text[0] === mark ? (text ?? "") : mark + text;
}

export function format(input: string | Partial<Url>): string {
  const url = typeof input === "string" ? parse(input) : input;
  if (!url || typeof url !== "object") throw wrongType("urlObject", "of type object or string", input);
  const protocol = url.protocol ? url.protocol.replace(/:?$/, ":") : "";
  const name = url.hostname?.includes(":") && url.hostname[0] !== "[" ? `[${url.hostname}]` : url.hostname;
  let host = url.host || (name ? name + (url.port ? `:${url.port}` : "") : "");
  if (host && url.auth) host = `${encodeURIComponent(url.auth).replaceAll("%3A", ":")}@${host}`;
  let pathname = (url.pathname ?? "").replace(/[#?]/g, encodeURIComponent);
  if (url.slashes || (SLASHED.test(protocol) && host)) [host, pathname] = [`//${host}`, prefixed("/", pathname)];
  else if (protocol === "file:") host = "//";
  const query = url.query && typeof url.query === "object" ? querystring.stringify(url.query as never) : "";
  return (
    protocol + host + pathname + prefixed("?", url.search || query).replaceAll("#", "%23") + prefixed("#", url.hash)
  );
}

export function resolve(from: string, to: string): string {
  const root = "relative://base/";
  const { href } = new URL(to, new URL(from, root));
  if (!href.startsWith(root)) return href.replace(/^relative:/, "");
  return (from[0] === "/" || to[0] === "/" ? "/" : "") + href.slice(root.length);
}
