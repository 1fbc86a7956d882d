// Usage, from a copy of this folder where typebox is installed: node record.mjs fs.js > fs.txt
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import report from "./report.js";

const cases = (await import(`./${process.argv[2]}`)).default;
const scratch = mkdtempSync(`${tmpdir()}/parity`);
process.chdir(scratch);
process.stdout.write(await report(cases));
rmSync(scratch, { recursive: true });
