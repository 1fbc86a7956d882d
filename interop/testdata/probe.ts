// /probe writes down the tools and commands that extensions have registered.
import { writeFileSync } from "node:fs";

// A tool that wraps one of these has each agent's own words.
const builtIn = ["read", "write", "edit", "bash", "grep", "find", "ls"];

export default function (pi) {
  const own = ({ sourceInfo, source }) => sourceInfo.source !== "builtin" && (source ?? "extension") === "extension";
  pi.registerCommand("probe", {
    handler() {
      const active = pi.getActiveTools();
      const tools = pi.getAllTools().filter(own);
      const commands = pi.getCommands().filter(own);
      const found = Object.fromEntries([
        ...tools.map(({ name, description, parameters }) => [
          `tool ${name}`,
          { active: active.includes(name), ...(builtIn.includes(name) ? {} : { description, parameters }) },
        ]),
        ...commands.map(({ name, description }) => [`command ${name}`, description ?? ""]),
      ]);
      writeFileSync("probe.json", JSON.stringify(found));
    },
  });
}
