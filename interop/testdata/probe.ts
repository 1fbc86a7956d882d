// /probe writes down the tools and commands that extensions have registered.
import { writeFileSync } from "node:fs";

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
          { description, parameters, active: active.includes(name) },
        ]),
        ...commands.map(({ name, description }) => [`command ${name}`, description ?? ""]),
      ]);
      writeFileSync("probe.json", JSON.stringify(found));
    },
  });
}
