import { execSync } from "node:child_process";
import os from "node:os";

const says = (command) => execSync(command).toString().trim();

export default [
  () => [os.type() === says("uname -s"), os.release() === says("uname -r"), os.hostname() === says("uname -n"), os.userInfo().uid === Number(says("id -u"))],
  () => [os.EOL, os.devNull, os.endianness(), os.platform() === process.platform, os.constants.signals.SIGKILL, os.constants.errno.ENOENT],
  () => [os.totalmem() >= os.freemem(), os.freemem() > 0, os.uptime() > 0, os.loadavg().length, os.cpus().length > 0, os.availableParallelism() > 0],
  () => { const was = process.env.TMPDIR; process.env.TMPDIR = "/scratch/"; const dir = os.tmpdir(); process.env.TMPDIR = was ?? ""; return dir; },
  () => { process.env.HOME = "/elsewhere"; return os.homedir(); },
  () => Object.values(os.networkInterfaces()).flat().filter((one) => one.address === "127.0.0.1").map((one) => [one.family, one.internal, one.cidr]),
];
