// pi.exec: runs a program without a shell, and never rejects for what the program does.

import type * as Children from "../../node/js/children.ts";

declare const native: { children: typeof Children; cwd: string };

export type ExecOptions = { signal?: AbortSignal; timeout?: number; cwd?: string; maxBuffer?: number };
export type ExecResult = { stdout: string; stderr: string; code: number; killed: boolean; truncated: boolean };

const DEFAULT_MAX_BUFFER = 256 * 1024 * 1024;
const MAX_STRING_LENGTH = 2 ** 29 - 24;
const FORCE_AFTER = 5000;
const LINGER = 100;

/** Drops a character that was cut short. */
function text(output: ArrayBuffer | undefined, truncated: boolean): string {
  const bytes = new Uint8Array(output ?? new ArrayBuffer(0));
  return truncated
    ? new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes, { stream: true })
    : Buffer.from(bytes.buffer).toString();
}

async function exec(command: string, args?: string[], options?: ExecOptions): Promise<ExecResult> {
  const { argumentsOf, launchError, runLater, toLaunch, toSignal } = native.children;
  const { signal, timeout, cwd, maxBuffer } = options ?? {};
  const MaxBuffer = maxBuffer ?? DEFAULT_MAX_BUFFER;
  if (!Number.isInteger(MaxBuffer) || MaxBuffer < 0 || MaxBuffer > MAX_STRING_LENGTH) {
    throw new RangeError(`pi.exec: maxBuffer must be an integer from 0 to ${MAX_STRING_LENGTH}, not ${maxBuffer}`);
  }
  const launch = toLaunch(command, argumentsOf(args, undefined)[0], { cwd: cwd ?? native.cwd, stdio: ["ignore"] });
  const limits = {
    MaxBuffer,
    Timeout: Number(timeout) || 0,
    KillSignal: toSignal(),
    ForceAfter: FORCE_AFTER,
    Linger: LINGER,
  };
  try {
    const result = await runLater(launch, limits, signal ?? undefined);
    const truncated = result.stopped === "ENOBUFS";
    const code = result.code ?? 128 + toSignal(result.signal ?? undefined);
    const [stdout, stderr] = [text(result.outputs[1], truncated), text(result.outputs[2], truncated)];
    return { stdout, stderr, code: code || Number(truncated), killed: result.stopped !== "", truncated };
  } catch (cause) {
    return {
      stdout: "",
      stderr: launchError(cause, "spawn", launch).message,
      code: 1,
      killed: false,
      truncated: false,
    };
  }
}

export const api = { exec: () => exec };
