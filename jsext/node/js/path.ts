import { working } from "./cwd.ts";
import { wrongType } from "./errors.ts";

declare const native: {
  /** Works out "." and "..", and drops needless slashes. */
  clean(path: string): string;
  /** Both paths are absolute. */
  relative(from: string, to: string): string;
};

type Parsed = { root: string; dir: string; base: string; ext: string; name: string };

function checked(path: string): string {
  if (typeof path !== "string") throw wrongType("path", "of type string", path);
  return path;
}

const isAbsolute = (path: string): boolean => checked(path).startsWith("/");

function normalize(path: string): string {
  const clean = native.clean(checked(path));
  return path.endsWith("/") && clean !== "/" ? `${clean}/` : clean;
}

function join(...paths: string[]): string {
  return normalize(paths.filter(checked).join("/"));
}

function resolve(...paths: string[]): string {
  const start = paths.findLastIndex(isAbsolute);
  return native.clean((start < 0 ? [working.folder].concat(paths) : paths.slice(start)).join("/"));
}

const relative = (from: string, to: string): string => native.relative(resolve(from), resolve(to));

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
