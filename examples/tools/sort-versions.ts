import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

const VERSION = /^v?(\d+)\.(\d+)\.(\d+)(?:-([\w.-]+))?(?:\+[\w.-]+)?$/;

function parse(version: string): { release: string[]; prerelease: string[] } {
  const match = VERSION.exec(version);
  if (!match) throw new Error(`"${version}" is not a semantic version such as 1.4.0 or 2.0.0-rc.1`);
  return { release: match.slice(1, 4), prerelease: match[4]?.split(".") ?? [] };
}

/** Numbers compare by value and come before words. If one list begins the other, the shorter is lower. */
function compareParts(left: string[], right: string[]): number {
  for (let i = 0; i < Math.min(left.length, right.length); i++) {
    const [a, b] = [left[i], right[i]];
    if (a === b) continue;
    const [aIsNumber, bIsNumber] = [/^\d+$/.test(a), /^\d+$/.test(b)];
    if (aIsNumber && bIsNumber) return Number(a) - Number(b);
    if (aIsNumber || bIsNumber) return aIsNumber ? -1 : 1;
    return a < b ? -1 : 1;
  }
  return left.length - right.length;
}

function compare(a: ReturnType<typeof parse>, b: ReturnType<typeof parse>): number {
  const final = Number(a.prerelease.length === 0) - Number(b.prerelease.length === 0);
  return compareParts(a.release, b.release) || final || compareParts(a.prerelease, b.prerelease);
}

export default function (pi: ExtensionAPI) {
  pi.registerTool({
    name: "sort_versions",
    label: "Sort versions",
    description: "Sort semantic versions from oldest to newest, with prereleases in their proper place.",
    promptSnippet: "Sort semantic versions",
    promptGuidelines: ["Use sort_versions to decide which version is newest; 1.10.0 is newer than 1.9.0."],
    parameters: Type.Object({
      versions: Type.Array(Type.String(), { minItems: 1, description: "For example 1.4.0 or v2.0.0-rc.1" }),
    }),
    replay: "safe",
    execute(_toolCallId, { versions }) {
      const parsed = versions.map((version) => ({ version, ...parse(version) }));
      const sorted = parsed.sort(compare).map(({ version }) => version);
      return { content: [{ type: "text", text: sorted.join(" < ") }], details: { newest: sorted.at(-1) } };
    },
  });
}
