// The exports of @earendil-works/pi-coding-agent that serve a terminal.

import { Text } from "./pi-tui-components.ts";
import { getKeybindings } from "./pi-tui-keys.ts";
import { type Paint, paint, theme } from "./theme.ts";

export { CancellableLoader as BorderedLoader, Editor as CustomEditor } from "./pi-tui-inert.ts";
export { Theme } from "./theme.ts";

export function initTheme(): void {}

export class DynamicBorder {
  constructor(private readonly color: Paint = paint("border")) {}

  invalidate(): void {}

  render(width: number): string[] {
    return [this.color("─".repeat(Math.max(width, 1)))];
  }
}

export const keyText = (binding: string): string => getKeybindings().getKeys(binding).join("/");
export const keyHint = (binding: string, description: string): string => rawKeyHint(keyText(binding), description);

export function rawKeyHint(key: string, description: string): string {
  return `${theme.fg("dim", key)} ${theme.fg("muted", description)}`;
}

/** Gives code one colour, whatever its language. */
export const highlightCode = (code: string): string[] => code.split("\n").map(paint("mdCodeBlock"));

export function renderDiff(diff: string): string {
  const colourOf = (line: string) => ({ "+": "toolDiffAdded", "-": "toolDiffRemoved" })[line[0]] ?? "toolDiffContext";
  const lines = diff.replaceAll("\t", "   ").split("\n");
  return lines.map((line) => theme.fg(colourOf(line), line)).join("\n");
}

export function truncateToVisualLines(text: string, most: number, width: number, paddingX = 0, keep = "end") {
  const lines = new Text(text, paddingX, 0).render(width);
  const skippedCount = Math.max(0, lines.length - most);
  return { visualLines: keep === "start" ? lines.slice(0, most) : lines.slice(skippedCount), skippedCount };
}

export function getMarkdownTheme() {
  const { bold, italic, underline, strikethrough } = theme;
  const parts = "heading link linkUrl code codeBlock codeBlockBorder quote quoteBorder hr listBullet".split(" ");
  const colours = parts.map((part) => [part, paint(`md${part[0].toUpperCase()}${part.slice(1)}`)]);
  return { ...Object.fromEntries(colours), bold, italic, underline, strikethrough, highlightCode };
}

export function getSelectListTheme() {
  const [accent, muted] = [paint("accent"), paint("muted")];
  return { selectedPrefix: accent, selectedText: accent, description: muted, scrollInfo: muted, noMatch: muted };
}

export function getSettingsListTheme() {
  const choice = (otherwise: string) => (text: string, selected: boolean) =>
    theme.fg(selected ? "accent" : otherwise, text);
  const dim = paint("dim");
  return {
    label: choice("text"),
    value: choice("muted"),
    description: dim,
    hint: dim,
    cursor: theme.fg("accent", "→ "),
  };
}

/** Each language, with its files' extensions if they are not just its name. */
const languages =
  "bash:bash,sh,zsh c:c,h clojure:clj cmake cpp:cc,cpp,cxx,hpp csharp:cs css dart dockerfile elixir:ex,exs" +
  " erlang:erl fish go graphql groovy:gradle,groovy haskell:hs hcl:hcl,tf html:htm,html java" +
  " javascript:cjs,js,jsx,mjs json kotlin:kt less lua makefile markdown:markdown,md nix ocaml:ml perl php" +
  " powershell:ps1 protobuf:proto python:py r ruby:rb rust:rs sass scala scss sql swift toml typescript:ts,tsx" +
  " vim xml yaml:yaml,yml";

export function getLanguageFromPath(path: string): string | undefined {
  const extension = path.slice(path.lastIndexOf(".") + 1).toLowerCase();
  const entries = languages.split(" ").map((entry) => entry.split(":"));
  return entries.find(([name, extensions = name]) => extensions.split(",").includes(extension))?.[0];
}
