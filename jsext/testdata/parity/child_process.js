import { exec, execFile, execFileSync, execSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { promisify } from "node:util";

const sh = (script, options) => spawn("/bin/sh", ["-c", script], options);
const all = async (stream) => { let text = ""; for await (const chunk of stream) text += chunk; return text; };
const events = (child) => new Promise((done) => {
  const seen = [];
  for (const name of ["spawn", "exit"]) child.on(name, (...args) => seen.push([name, ...args]));
  child.on("error", (e) => seen.push([e.name, e.code, e.message, e.path, e.spawnargs]));
  child.on("close", (...args) => done([...seen, args, child.killed, child.exitCode, child.signalCode]));
});
const outcome = (run, ...args) => new Promise((done) => run(...args, (e, out, err) => done([e && [e.message, e.code, e.killed, e.signal, e.cmd], out, err])));
const brief = ({ status, signal, output, error }) => [status, signal, output, error?.code, error?.message];

export default [
  () => events(sh("echo unread; exit 7")),
  () => events(spawn("absent-tool", ["-v"])),
  () => events(sh("true", { cwd: "nowhere" })),
  () => { const child = spawn("sleep", ["30"]); child.kill("SIGINT"); return events(child); },
  () => events(spawn("sleep", ["30"], { timeout: 20, killSignal: "SIGKILL" })),
  () => events(spawn("sleep", ["30"], { signal: AbortSignal.abort() })),
  () => spawn("true").kill("SIGNOPE"),
  () => spawn("a\0b"),
  async () => { const child = spawn("cat"); child.stdin.end("é".repeat(300000)); child.stdout.setEncoding("utf8"); return (await all(child.stdout)).length; },
  async () => { const child = sh("echo side >&3", { stdio: ["ignore", "ignore", "ignore", "pipe"] }); return [child.stdout, await all(child.stdio[3])]; },
  async () => { const fd = fs.openSync("log", "w"); await once(sh("echo kept", { stdio: ["ignore", fd, fd], detached: true }), "close"); fs.closeSync(fd); return fs.readFileSync("log", "utf8"); },
  () => { const first = sh("echo b; echo a"), second = spawn("sort"); first.stdout.pipe(second.stdin); return all(second.stdout); },
  () => all(spawn("sort", { stdio: [sh("echo z; echo y").stdout, "pipe", "pipe"] }).stdout),
  () => outcome(exec, "echo out; echo err >&2"),
  () => outcome(exec, "echo why >&2; exit 9"),
  () => outcome(exec, "exec sleep 30", { timeout: 20 }),
  () => outcome(exec, "printf 0123456789", { maxBuffer: 4 }),
  () => outcome(execFile, "printf", ["%s|", "a b", "$HOME", "*"], { encoding: "buffer" }),
  () => outcome(execFile, "absent-tool"),
  () => outcome(execFile, "sleep", ["30"], { signal: AbortSignal.timeout(10) }),
  async () => { const run = promisify(exec)("cat"); run.child.stdin.end("fed"); return run; },
  () => brief(spawnSync("sh", ["-c", "cat; echo e >&2; exit 3"], { input: "in", encoding: "utf8" })),
  () => brief(spawnSync("sleep", ["30"], { timeout: 20, encoding: "utf8" })),
  () => brief(spawnSync("absent-tool")),
  () => brief(spawnSync("cat", { stdio: ["pipe", "ignore", "ignore"] })),
  () => spawnSync("yes", { maxBuffer: 100 }).error.code,
  () => { try { execSync("echo no >&2; exit 5", { stdio: "pipe" }); } catch (e) { return [e.message, e.status, e.stderr.toString()]; } },
  () => execFileSync("/bin/sh", ["-c", 'echo "$0 $N ${U-unset}"'], { argv0: "named", env: { N: 1, U: undefined }, encoding: "utf8" }),
  () => { process.env.PASSED_ON = "yes"; return execSync("echo $PASSED_ON").toString(); },
  () => { fs.mkdirSync("bin"); fs.writeFileSync("bin/own", "echo own", { mode: 0o755 }); return execFileSync("own", { env: { PATH: "bin" } }).toString(); },
  () => { fs.writeFileSync("bin/plain", ""); return spawnSync("./plain", { cwd: "bin" }).error.code; },
];
