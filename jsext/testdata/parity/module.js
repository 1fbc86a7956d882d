import fs from "node:fs";
import { builtinModules, createRequire, isBuiltin } from "node:module";
import path from "node:path";

const load = (name, source) => {
  fs.writeFileSync(name, source);
  return createRequire(path.resolve("main.js"))(`./${name}`);
};

export default [
  () => ["fs", "node:fs", "test", "node:test", "fs/promises", "left-pad"].map((name) => [isBuiltin(name), builtinModules.includes(name)]),
  () => load("list.json", '\uFEFF{"a": [1, null], "b-c": 2}'),
  () => load("shape.cjs", "exports.file = require('path').basename(__filename); exports.self = this === exports;"),
  () => load("once.cjs", "module.exports = {}") === load("once.cjs", "module.exports = 1"),
  () => load("broken.cjs", "throw new RangeError('x')"),
  () => load("broken.cjs", "module.exports = 'mended'"),
  () => load("syntax.cjs", "module.exports = ("),
  () => load("needs.cjs", "require('absent')"),
  () => createRequire(import.meta.url).resolve("./absent"),
  () => createRequire(import.meta.url).resolve("fs"),
  () => createRequire("relative.js"),
];
