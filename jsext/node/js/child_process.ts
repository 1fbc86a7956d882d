import { Buffer } from "./buffer.ts";
import * as streaming from "./child-process-stream.ts";
import { argumentsOf, launchError, type Options, runNow, toLaunch, toSignal } from "./children.ts";
import { coded, wrongType } from "./errors.ts";
import { toBytes } from "./fs-calls.ts";
import { defineLazily } from "./lazy-members.ts";
import os from "./os.ts";
import { process } from "./process.ts";

type Output = string | Buffer;
type Callback = (error: Error | null, stdout: Output, stderr: Output) => void;

const DEFAULT_MAX_BUFFER = 1024 * 1024;
/** What "no limit" comes to, so that endless output cannot use up the memory of every session. */
const MAX_OUTPUT = 2 ** 29;
const limitOf = ({ maxBuffer }: Options): number => Math.min(Math.floor(maxBuffer ?? DEFAULT_MAX_BUFFER), MAX_OUTPUT);

const decode = (bytes: Buffer, encoding?: string | null): Output =>
  encoding && Buffer.isEncoding(encoding) ? bytes.toString(encoding) : bytes;

function spawn(file: string, given?: unknown, more?: unknown): streaming.ChildProcess {
  const [args, options] = argumentsOf(given, more);
  return new streaming.ChildProcess(toLaunch(file, args, options), options);
}

/** Gathers a child's output within the limits, and reports once. */
function collect(child: streaming.ChildProcess, cmd: string, options: Options, callback?: Callback): void {
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  let failure: Error | undefined;
  let reported = false;
  const stop = () => {
    child[streaming.STOP](options.killSignal);
    child.stdout?.destroy();
    child.stderr?.destroy();
  };
  const timer = options.timeout ? setTimeout(stop, options.timeout) : undefined;
  const encoding = options.encoding === undefined ? "utf8" : options.encoding;
  const textual = Buffer.isEncoding(encoding as string) ? (encoding as string) : undefined;
  for (const name of ["stdout", "stderr"] as const) {
    let room = limitOf(options);
    if (textual) child[name]?.setEncoding(textual);
    child[name]?.on("data", (chunk: Output) => {
      const bytes = typeof chunk === "string" ? Buffer.from(chunk, textual) : chunk;
      chunks[name].push(bytes.subarray(0, Math.max(room, 0)) as Buffer);
      room -= bytes.length;
      if (room >= 0) return;
      failure ??= coded(RangeError, "ERR_CHILD_PROCESS_STDIO_MAXBUFFER", `${name} maxBuffer length exceeded`);
      stop();
    });
  }
  const report = (code?: number | null, signal?: string | null) => {
    if (reported) return;
    reported = true;
    clearTimeout(timer);
    const [stdout, stderr] = [chunks.stdout, chunks.stderr].map((parts) => decode(Buffer.concat(parts), textual));
    if (code !== 0)
      failure ??= Object.assign(new Error(`Command failed: ${cmd}\n${stderr}`), { code, killed: child.killed, signal });
    callback?.(failure ? Object.assign(failure, { cmd }) : null, stdout, stderr);
  };
  child.on("close", report).on("error", (error: Error) => {
    failure = error;
    child.stdout?.destroy();
    child.stderr?.destroy();
    report();
  });
}

function execFile(file: string, ...rest: unknown[]): streaming.ChildProcess {
  const at = rest.findIndex((argument) => typeof argument === "function");
  const [given, more] = at < 0 ? rest : rest.slice(0, at);
  const [args, options] = argumentsOf(given, more);
  const child = spawn(file, args, { ...options, stdio: undefined, timeout: undefined });
  collect(child, [file, ...args].join(" "), options, rest[at] as Callback | undefined);
  return child;
}

function inShell(command: string, options?: Options | null): Options {
  if (typeof command !== "string") throw wrongType("command", "of type string", command);
  return { ...options, shell: typeof options?.shell === "string" ? options.shell : true };
}

function exec(command: string, options?: Options | Callback, callback?: Callback): streaming.ChildProcess {
  if (typeof options === "function") return execFile(command, inShell(command), options);
  return execFile(command, inShell(command, options), callback);
}

function promisifiable<Run extends (...args: never[]) => unknown>(run: Run): Run {
  const promised = (...args: unknown[]) => {
    let settle: Callback;
    const promise = new Promise((resolve, reject) => {
      settle = (error, stdout, stderr) =>
        error ? reject(Object.assign(error, { stdout, stderr })) : resolve({ stdout, stderr });
    });
    const callback: Callback = (...outcome) => settle(...outcome);
    return Object.assign(promise, { child: run(...([...args, callback] as never[])) });
  };
  return Object.defineProperty(run, Symbol.for("nodejs.util.promisify.custom"), { value: promised });
}

function spawnSync(file: string, given?: unknown, more?: unknown) {
  const [args, options] = argumentsOf(given, more);
  const launch = toLaunch(file, args, options);
  const { input, encoding, timeout, killSignal } = options;
  const Input = input == null ? new Uint8Array() : toBytes(input, encoding === "buffer" ? null : encoding);
  if (input != null) launch.Stdio[0] = "pipe";
  let result: ReturnType<typeof runNow>;
  try {
    result = runNow(launch, {
      Input,
      MaxBuffer: limitOf(options),
      Timeout: timeout ?? 0,
      KillSignal: toSignal(killSignal ?? undefined),
    });
  } catch (cause) {
    const error = launchError(cause, "spawnSync", launch);
    return { error, status: null, signal: null, output: null, pid: 0, stdout: undefined, stderr: undefined };
  }
  const { code, signal, pid, outputs, stopped } = result;
  const output = outputs.map((bytes) => (bytes ? decode(Buffer.from(bytes), encoding) : null));
  const error = stopped
    ? { error: launchError({ code: stopped, errno: -os.constants.errno[stopped] }, "spawnSync", launch) }
    : {};
  return { ...error, status: code, signal, output, pid, stdout: output[1], stderr: output[2] };
}

function execFileSync(file: string, given?: unknown, more?: unknown): Output | null | undefined {
  const [args, options] = argumentsOf(given, more);
  const result = spawnSync(file, args, options);
  const complaint = result.stderr?.length ? result.stderr : "";
  if (complaint && !options.stdio) process.stderr.write(complaint);
  if (result.status === 0 && !result.error) return result.stdout;
  const { error, ...details } = result;
  const message = `Command failed: ${[options.argv0 ?? file, ...args].join(" ")}${complaint && `\n${complaint}`}`;
  throw Object.assign(error ?? new Error(message), details);
}

const childProcess = {
  spawn,
  spawnSync,
  exec: promisifiable(exec),
  execFile: promisifiable(execFile),
  execFileSync,
  execSync: (command: string, options?: Options) => execFileSync(command, inShell(command, options)),
};
defineLazily(childProcess, ["ChildProcess"], () => streaming.ChildProcess);

export default childProcess;
