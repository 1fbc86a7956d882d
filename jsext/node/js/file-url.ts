import { coded } from "./errors.ts";

export type FileURL = { protocol: string; pathname: string; hostname?: string };

export function pathOfURL(url: FileURL): string {
  if (url.protocol !== "file:") throw coded(TypeError, "ERR_INVALID_URL_SCHEME", "The URL must be of scheme file");
  if (url.hostname) {
    const message = `File URL host must be "localhost" or empty on ${process.platform}`;
    throw coded(TypeError, "ERR_INVALID_FILE_URL_HOST", message);
  }
  if (/%2f/i.test(url.pathname)) {
    throw coded(TypeError, "ERR_INVALID_FILE_URL_PATH", "File URL path must not include encoded / characters");
  }
  return decodeURIComponent(url.pathname);
}
