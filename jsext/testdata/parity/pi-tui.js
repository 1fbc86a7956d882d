import * as tui from "@earendil-works/pi-tui";

const shade = (text) => `\x1b[44m${text}\x1b[49m`;
const parts = "heading link linkUrl code codeBlock codeBlockBorder quote quoteBorder hr listBullet";
const theme = Object.fromEntries(
  `${parts} bold italic strikethrough underline`.split(" ").map((part) => [part, (text) => text]),
);
const markdown = (width, ...lines) => new tui.Markdown(lines.join("\n"), 1, 0, theme).render(width);
const strokes = ["q", "Q", "\r", "\x1b", "\x17", "\x1b[B", "\x1b[1;5D", "\x1b[6~", "\x1b[Z", "\x1bd", "\x1bf", "\x1b[107;6u"];
const keys = ["q", "shift+q", "return", "esc", "ctrl+w", "down", "ctrl+left", "pageDown", "shift+tab", "alt+d", "alt+right"];

export default [
  () => ["", "tea\t", "緑茶", "🍵", "🧑‍🍳", "🇯🇵", "e\u0301", "7️⃣", "☕️", shade("tea")].map(tui.visibleWidth),
  () => tui.wrapTextWithAnsi("steep the leaves  for three minutes\r\n\nunquestionably", 10),
  () => tui.wrapTextWithAnsi("\x1b[4;38;5;2mgreen tea\nand\x1b[24m more of it\x1b[0m now", 6),
  () => tui.wrapTextWithAnsi("お茶を、どうぞ 🍵🍵🍵", 5),
  () => [0, 2, 5, 6, 20].map((width) => tui.truncateToWidth(`緑茶 ${shade("and cake")}`, width)),
  () => [tui.truncateToWidth("緑茶です", 6, "…", true), tui.truncateToWidth("oolong", 3, "")],
  () => [false, true].map((strict) => tui.sliceByColumn(shade("a緑茶b"), 1, 3, strict)),
  () => tui.stripTerminalSequences(tui.hyperlink(shade("menu"), "https://example.com") + tui.CURSOR_MARKER),
  () => [new tui.Text("one two\tthree").render(9), new tui.Text(" ").render(9), new tui.Text("ab", 5, 0).render(3)],
  () => new tui.TruncatedText("a long first line\nsecond", 1, 1).render(12),
  () => {
    const [box, inner, gone] = [new tui.Box(2, 1, shade), new tui.Container(), new tui.Text("gone")];
    for (const child of [new tui.Text("pot and cup", 0, 0), gone, new tui.Spacer(2)]) inner.addChild(child);
    inner.removeChild(gone);
    box.addChild(inner);
    return [box.render(12), new tui.Box().render(12)];
  },
  () => markdown(24, "# Tea", "It is **hot**, *green* and `sweet_ish`, not ~~cold~~.", "", "### More", "***"),
  () => markdown(24, "1. boil water in a big kettle", "   - [x] fill", "2. pour", "", "> mind the steam, it is hot"),
  () => markdown(30, "```sh", "brew  --now", "```", "See [the shop](https://example.com) \\* 2_000_000"),
  () => markdown(26, "| Kind | Note |", "|--|--|", "| sencha | grassy and a little sweet |"),
  () => strokes.map(tui.parseKey),
  () => strokes.map((stroke) => keys.filter((key) => tui.matchesKey(stroke, key))),
  () => [tui.Key.pageUp, tui.Key.slash, tui.Key.ctrlShift("k"), tui.isKeyRelease("\x1b[107;1:3u")],
  () => tui.fuzzyFilter(["black-tea", "teapot", "coffee", "tea", "steam"], "tea", (name) => name),
  () => [tui.fuzzyMatch("2v", "blend-v2"), tui.fuzzyMatch("xyz", "blend")],
];
