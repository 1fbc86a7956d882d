import { working } from "./cwd.ts";
import { wrongType } from "./errors.ts";

type Parsed = { root: string; dir: string; base: string; ext: string; name: string };

function checked(path: string): string {
  if (typeof path !== "string") throw wrongType("path", "of type string", path);
  return path;
}

const isAbsolute = (path: string): boolean => checked(path).startsWith("/");

/** Returns a path's names with "." and ".." worked out. */
function segments(path: string): string[] {
  const names: string[] = [];
  for (const name of path.split("/")) {
    if (name === "" || name === ".") continue;
    if (name === ".." && names.length > 0 && names.at(-1) !== "..") names.pop();
    else if (name !== ".." || !isAbsolute(path)) names.push(name);
  }
  return names;
}

function normalize(path: string): string {
  const body = segments(checked(path)).join("/");
  const end = path.endsWith("/") ? "/" : "";
  if (isAbsolute(path)) return body ? `/${body}${end}` : "/";
  return (body || ".") + end;
}

function join(...paths: string[]): string {
  return normalize(paths.filter(checked).join("/"));
}

function resolve(...paths: string[]): string {
  const start = paths.findLastIndex(isAbsolute);
  const parts = start < 0 ? [working.folder, ...paths] : paths.slice(start);
  return `/${segments(parts.join("/")).join("/")}`;
}

function relative(from: string, to: string): string {
  const [source, target] = [segments(resolve(from)), segments(resolve(to))];
  let shared = 0;
  while (shared < source.length && source[shared] === target[shared]) shared++;
  return [...source.slice(shared).fill(".."), ...target.slice(shared)].join("/");
}

function parse(path: string): Parsed {
  const root = isAbsolute(path) ? "/" : "";
  let end = path.length;
  while (path[end - 1] === "/") end--;
  const start = path.slice(0, end).lastIndexOf("/") + 1;
  const base = path.slice(start, end);
  const dot = base === ".." ? -1 : base.lastIndexOf(".");
  const ext = dot > 0 ? base.slice(dot) : "";
  return {
    root,
    dir: start > 1 ? path.slice(0, start - 1) : root,
    base,
    ext,
    name: base.slice(0, base.length - ext.length),
  };
}

function format({ root = "", dir, base, name = "", ext = "" }: Partial<Parsed>): string {
  const file = base || name + (ext && !ext.startsWith(".") ? `.${ext}` : ext);
  return !dir || dir === root ? root + file : `${dir}/${file}`;
}

function dirname(path: string): string {
  const { dir, base } = parse(path);
  return dir === "/" && base && path.startsWith("//") ? "//" : dir || ".";
}

function basename(path: string, suffix = ""): string {
  const { base } = parse(path);
  if (suffix === path) return "";
  return base !== suffix && base.endsWith(suffix) ? base.slice(0, base.length - suffix.length) : base;
}

const path = {
  sep: "/",
  delimiter: ":",
  isAbsolute,
  normalize,
  join,
  resolve,
  relative,
  parse,
  format,
  dirname,
  basename,
  extname: (path: string): string => parse(path).ext,
  toNamespacedPath: (path: string): string => path,
};

export default Object.assign(path, { posix: path });
