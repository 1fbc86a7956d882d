import path from "node:path";
import { wrongType } from "./errors.ts";
import { pathOfURL } from "./file-url.ts";
import * as legacy from "./url-legacy.ts";
import { hostToUnicode, URL, URLSearchParams } from "./web-url.ts";

function fileURLToPath(input: string | URL): string {
  const url = typeof input === "string" ? new URL(input) : input;
  if (!url?.href) throw wrongType("path", "of type string or an instance of URL", input);
  return pathOfURL(url);
}

function pathToFileURL(file: string): URL {
  let whole = path.resolve(file);
  if (file.endsWith("/") && !whole.endsWith("/")) whole += "/";
  const escaped = whole.replace(/[%\\\n\r\t?# [\]^|~]/g, (c) => (c === "~" ? "%7E" : encodeURIComponent(c)));
  return new URL(`file://${escaped}`);
}

type FormatOptions = { auth?: boolean; fragment?: boolean; search?: boolean; unicode?: boolean };

function format(url: URL | string | Partial<legacy.Url>, options: FormatOptions = {}): string {
  if (!(url instanceof URL)) return legacy.format(url);
  const { auth = true, fragment = true, search = true, unicode } = options;
  const copy = new URL(url);
  if (!auth) copy.username = copy.password = "";
  if (!fragment) copy.hash = "";
  if (!search) copy.search = "";
  return unicode ? copy.href.replace(copy.hostname, hostToUnicode) : copy.href;
}

function urlToHttpOptions(url: URL): Record<string, unknown> {
  const { protocol, hostname, hash, search, pathname, href, port, username, password } = url;
  return {
    protocol,
    hostname: hostname.replace(/^\[|\]$/g, ""),
    hash,
    search,
    pathname,
    path: pathname + search,
    href,
    ...(port && { port: Number(port) }),
    ...((username || password) && { auth: decodeURIComponent(`${username}:${password}`) }),
  };
}

const domainToASCII = (domain: string): string => URL.parse(`ws://${domain}`)?.hostname ?? "";

export default {
  URL,
  URLSearchParams,
  fileURLToPath,
  pathToFileURL,
  format,
  urlToHttpOptions,
  domainToASCII,
  domainToUnicode: (domain: string): string => hostToUnicode(domainToASCII(domain)),
  parse: (...args: Parameters<typeof legacy.parse>) => legacy.parse(...args),
  resolve: (from: string, to: string) => legacy.resolve(from, to),
  get Url() {
    return legacy.Url;
  },
};
