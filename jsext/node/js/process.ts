import { Buffer } from "./buffer.ts";

declare const native: {
  env: Record<string, string | undefined>;
  cwd: string;
  platform: string;
  arch: string;
  pid: number;
  /** Nanoseconds since this module loaded. */
  elapsed(): number;
  log(level: "info" | "warn", text: string): void;
  complete(process: object): void;
};

function logStream(fd: number) {
  return {
    fd,
    isTTY: false,
    write(chunk: string | Uint8Array, ...rest: unknown[]): boolean {
      native.log("info", typeof chunk === "string" ? chunk : Buffer.from(chunk).toString());
      const done = rest.at(-1);
      if (typeof done === "function") queueMicrotask(() => done());
      return true;
    },
  };
}

function hrtime([seconds, nanos] = [0, 0]): [number, number] {
  const elapsed = native.elapsed() - seconds * 1e9 - nanos;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}
hrtime.bigint = (): bigint => BigInt(native.elapsed());

export const process = {
  env: native.env,
  platform: native.platform,
  arch: native.arch,
  pid: native.pid,
  stdout: logStream(1),
  stderr: logStream(2),
  hrtime,
  cwd: (): string => native.cwd,
  uptime: (): number => native.elapsed() / 1e9,
  emitWarning: (warning: string | Error): void => native.log("warn", String(warning)),
  nextTick<A extends unknown[]>(callback: (...args: A) => void, ...args: A): void {
    queueMicrotask(() => callback(...args));
  },
  exit(code?: number): never {
    throw new Error(`process.exit(${code ?? ""}) is not supported by primed: an extension cannot end the process`);
  },
};
native.complete(process);

export default process;
