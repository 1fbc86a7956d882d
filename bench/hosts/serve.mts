// The few requests of primed's daemon that the workloads send, so that one driver serves primed and a peer's library.
import { rmSync } from "node:fs";
import { createServer } from "node:net";
import { createInterface } from "node:readline";

/** Takes a prompt, and gives the last reply of its run. */
export type Session = (prompt: string) => Promise<string>;

type Request = { id: number; method: string; params: { sessionId: string; text: string } };

export function serve(socket: string, create: () => Promise<Session>): void {
  const sessions: Session[] = [];

  async function answer({ method, params }: Request): Promise<object> {
    switch (method) {
      case "daemon.status":
        return { pid: process.pid, sessions: { idle: sessions.length } };
      case "session.create": {
        const session = await create();
        return { sessionId: String(sessions.push(session) - 1) };
      }
      case "session.prompt":
        return { status: "done", text: await sessions[Number(params.sessionId)](params.text) };
      case "daemon.shutdown":
        setImmediate(() => process.exit());
        return {};
      default:
        throw new Error(`there is no method ${method}`);
    }
  }

  rmSync(socket, { force: true }); // an earlier run's
  createServer((connection) => {
    createInterface({ input: connection }).on("line", async (line) => {
      const request: Request = JSON.parse(line);
      const response = await answer(request).then(
        (result) => ({ result }),
        (error) => ({ error: { code: -32603, message: String(error) } }),
      );
      connection.write(`${JSON.stringify({ jsonrpc: "2.0", id: request.id, ...response })}\n`);
    });
  }).listen(socket);
}
