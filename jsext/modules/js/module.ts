import url from "node:url";
import { requireFor } from "./require.ts";

declare const native: { builtins: string };

export const builtinModules: readonly string[] = native.builtins.split(" ");

export function isBuiltin(name: string): boolean {
  return name === "node:test" || builtinModules.includes(name.replace(/^node:/, ""));
}

export function createRequire(file: string | { href: string }): (specifier: string) => unknown {
  const given = typeof file === "string" ? file : String(file?.href);
  const path = given.startsWith("file:") ? url.fileURLToPath(given) : given;
  if (!path.startsWith("/")) {
    const message = `The argument 'filename' must be a file URL object, file URL string, or absolute path string. Received '${given}'`;
    throw Object.assign(new TypeError(message), { code: "ERR_INVALID_ARG_VALUE" });
  }
  return requireFor(() => path);
}

export const Module = { builtinModules, isBuiltin, createRequire };
