// Makes files/types/pi.d.ts from the sources of the host packages. With --check it only says whether that is up to date.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";

const root = join(import.meta.dirname, "../..");
const target = join(import.meta.dirname, "files/types/pi.d.ts");

/** The file of jsext/pi/js that has each package's types. */
const PACKAGES = {
  typebox: "typebox",
  "typebox/value": "typebox-value",
  "typebox/compile": "typebox-compile",
  "@sinclair/typebox": "typebox",
  "@earendil-works/pi-agent-core": "pi-agent-core",
  "@earendil-works/pi-ai": "pi-ai",
  "@earendil-works/pi-coding-agent": "pi-coding-agent",
  "@earendil-works/pi-tui": "pi-tui",
};

const HEAD = `// Written by \`primed ext types\`, which replaces it. Delete it if you install pi's own packages for their typings.

// The host packages that are not declared below can be imported, but have no types.
declare module "@earendil-works/*";
declare module "@mariozechner/*";
declare module "typebox/*";
`;

/** Returns the declaration of each file, as a module named "primed:FILE". */
function declarations(): Map<string, string> {
  const { config } = ts.readConfigFile(join(root, "tsconfig.json"), ts.sys.readFile);
  // Only for AMD does the compiler join declarations in one file.
  const joined = { module: "amd", moduleResolution: "node10", verbatimModuleSyntax: false, outFile: "all.js" };
  const compilerOptions = { ...config.compilerOptions, ...joined, noEmit: false, declaration: true, rootDir: "jsext" };
  const include = ["jsext/pi/js", "jsext/node/*.d.ts"];
  const { fileNames, options } = ts.parseJsonConfigFileContent({ compilerOptions, include }, ts.sys, root);
  let all = "";
  const keep = (_name: string, text: string) => {
    all = text;
  };
  const { diagnostics } = ts.createProgram(fileNames, options).emit(undefined, keep, undefined, true);
  if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)));
  const modules = all
    .replaceAll('"pi/js/', '"primed:')
    .replaceAll('import("node/js/abort").', "") // an author's own AbortSignal
    .split(/^(?=declare module )/m);
  return new Map(modules.map((text) => [text.split('"')[1], text]));
}

function typings(): string {
  const declared = declarations();
  const needed = new Set(Object.values(PACKAGES).map((file) => `primed:${file}`));
  for (const name of needed) {
    for (const [, other] of declared.get(name)?.matchAll(/"(primed:[^"]+)"/g) ?? []) needed.add(other);
  }
  const aliases = Object.entries(PACKAGES).map(([name, file]) => {
    const usual = declared.get(`primed:${file}`)?.includes("export default")
      ? ` export { default } from "primed:${file}";`
      : "";
    return `declare module "${name}" { export * from "primed:${file}";${usual} }\n`;
  });
  return [HEAD, ...aliases, ...[...needed].sort().map((name) => declared.get(name))].join("");
}

if (!process.argv.includes("--check")) writeFileSync(target, typings());
else if (readFileSync(target, "utf8") !== typings()) {
  console.error(`${target} is out of date; run "npm run typings"`);
  process.exitCode = 1;
}
