// Running a command on this machine, for extensions whose own operations fall back on that.

import childProcess from "node:child_process";
import process from "node:process";
import { host } from "./host.ts";
import type { BashOperations } from "./pi-coding-agent-tools.ts";

export function getShellConfig(shellPath?: string): { shell: string; args: string[] } {
  return { shell: host.call<string>("builtin.shell", { shell: shellPath }), args: ["-c"] };
}

/** How long the output of a shell that has ended is awaited. What it left in the background may hold the pipes for ever. */
const DRAIN_MS = 100;

/** As in pi, exec rejects with "aborted" or "timeout:SECONDS" once it has stopped the command. */
export function createLocalBashOperations({ shellPath }: { shellPath?: string } = {}): BashOperations {
  return {
    exec: (command, cwd, { onData, signal, timeout, env }) =>
      new Promise((resolve, reject) => {
        if (signal?.aborted) throw new Error("aborted");
        const { shell, args } = getShellConfig(shellPath);
        const child = childProcess.spawn(shell, [...args, command], {
          cwd,
          env,
          detached: true,
          stdio: ["ignore", "pipe", "pipe"],
        });
        let failure: Error | undefined;
        const stop = (why: string): void => {
          failure = new Error(why);
          try {
            if (child.pid) process.kill(-child.pid, "SIGKILL");
          } catch {} // it has just ended
        };
        const abort = () => stop("aborted");
        let timer = timeout ? setTimeout(() => stop(`timeout:${timeout}`), timeout * 1000) : undefined;
        const finish = (exitCode: number | null): void => {
          clearTimeout(timer);
          signal?.removeEventListener("abort", abort);
          for (const pipe of [child.stdout, child.stderr]) pipe?.off("data", onData);
          if (failure) reject(failure);
          else resolve({ exitCode });
        };
        signal?.addEventListener("abort", abort);
        for (const pipe of [child.stdout, child.stderr]) pipe?.on("data", onData);
        child.on("close", finish);
        child.on("error", (error: Error) => {
          failure = error;
          finish(null);
        });
        child.on("exit", (exitCode: number | null) => {
          clearTimeout(timer);
          timer = setTimeout(() => finish(exitCode), DRAIN_MS);
        });
      }),
  };
}
