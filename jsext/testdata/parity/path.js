import path from "node:path";

const samples = ["", ".", "..", "/", "//", "a", "a/", "/a", "//a", "a//b/", "/a/b.c.d", "../../x/..", "/../x", "./.rc", "a.", "..a", "a/./", "/x/..", "...", "a/../"];

export default [
  ...samples.map((p) => () => [p, path.normalize(p), path.dirname(p), path.basename(p), path.extname(p), path.isAbsolute(p), path.parse(p)]),
  ...samples.map((p) => () => [p, path.join(p, "k"), path.join("k", p), path.resolve("/r/s", p), path.relative("/r/a", path.resolve("/r", p))]),
  () => [path.join(), path.basename("a/b.ts", ".ts"), path.basename("a/.ts", ".ts"), path.basename(".ts", ".ts"), path.resolve() === process.cwd()],
  () => [{ dir: "a", name: "b", ext: "c" }, { root: "/", base: "x" }, { root: "/", dir: "/", name: "y" }, {}].map(path.format),
  () => [path.sep, path.delimiter, path.posix === path],
  () => path.join("a", undefined),
];
