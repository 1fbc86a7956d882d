import { defineLazily } from "./lazy-members.ts";
import { process } from "./process.ts";

declare const native: Record<"type" | "hostname" | "release" | "version" | "machine", string> & {
  cores: number;
  signals(): Record<string, number>;
  errnos(): Record<string, number>;
  user(): [uid: number, gid: number, name: string, home: string];
  load(): { total: number; free: number; uptime: number; averages: number[] };
  addresses(): [name: string, details: object][];
};

function tmpdir(): string {
  const { env } = process;
  const dir = env.TMPDIR || env.TMP || env.TEMP || "/tmp";
  return dir.length > 1 && dir.endsWith("/") ? dir.slice(0, -1) : dir;
}

function userInfo() {
  const [uid, gid, username, homedir] = native.user();
  return { uid, gid, username, homedir, shell: process.env.SHELL ?? null };
}

function networkInterfaces(): Record<string, object[]> {
  const found: Record<string, object[]> = {};
  for (const [name, details] of native.addresses()) found[name] = [...(found[name] ?? []), details];
  return found;
}

/** Only the count is known. Node, too, gives these values where it cannot learn more. */
const cpus = () =>
  Array.from({ length: native.cores }, () => ({
    model: "unknown",
    speed: 0,
    times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 },
  }));

const os = {
  EOL: "\n",
  devNull: "/dev/null",
  tmpdir,
  userInfo,
  networkInterfaces,
  cpus,
  homedir: (): string => process.env.HOME ?? native.user()[3],
  platform: (): string => process.platform,
  arch: (): string => process.arch,
  type: (): string => native.type,
  hostname: (): string => native.hostname,
  release: (): string => native.release,
  version: (): string => native.version,
  machine: (): string => native.machine,
  endianness: (): string => (new Uint8Array(Uint16Array.of(1).buffer)[0] ? "LE" : "BE"),
  availableParallelism: (): number => native.cores,
  totalmem: (): number => native.load().total,
  freemem: (): number => native.load().free,
  uptime: (): number => native.load().uptime,
  loadavg: (): number[] => native.load().averages,
};
defineLazily(os, ["constants"], () => ({ signals: native.signals(), errno: native.errnos() }));

export default os as typeof os & { constants: Record<"signals" | "errno", Record<string, number>> };
