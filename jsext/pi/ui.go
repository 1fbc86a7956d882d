package pi

import (
	"math"

	"github.com/dop251/goja"

	"primed/jsext/pi/columns"
	"primed/jsext/realm"
)

// maxWrappedBytes bounds the text that is wrapped at once, as each of its characters may become a line.
const maxWrappedBytes = 4 << 20

// uiParts are ctx.ui, the renderers and the terminal's components.
func uiParts() []part {
	return []part{
		{
			Module:  realm.Module{File: "ui.ts"},
			API:     "registerShortcut registerMessageRenderer registerEntryRenderer registerToolRenderer registerMarkdownTransformer",
			Context: "ui",
		},
		{Module: realm.Module{File: "render.ts", Natives: renderNatives}},
		{Module: realm.Module{File: "pi-tui.ts", Name: scope + "pi-tui"}},
		{Module: realm.Module{File: "pi-tui-text.ts", Natives: columnNatives}},
	}
}

// renderNatives is the Go side of render.ts.
func renderNatives(of *realm.Realm) realm.Natives {
	return realm.Natives{
		"unpad": columns.Unpad,
		"accepts": func(name string, arguments goja.Value) bool {
			tool := runtimeOf(of).Tool(name)
			if tool == nil {
				return false
			}
			validator, err := tool.Validator()
			return err == nil && validator.Validate(of.ToJSON(arguments)) == nil
		},
	}
}

// columnNatives is the Go side of pi-tui-text.ts.
func columnNatives(of *realm.Realm) realm.Natives {
	// Infinity is a fair width, and must not overflow.
	count := func(n goja.Value) int { return int(max(min(n.ToInteger(), math.MaxInt32), math.MinInt32)) }
	return realm.Natives{
		"width": columns.Width,
		"plain": columns.Plain,
		"truncate": func(text string, width goja.Value, ellipsis string) string {
			return columns.Truncate(text, count(width), ellipsis)
		},
		"slice": func(line string, start, length goja.Value, strict bool) string {
			return columns.Slice(line, count(start), count(length), strict)
		},
		"wrap": func(text string, width goja.Value) goja.Value {
			if len(text) > maxWrappedBytes {
				panic(of.Error("RangeError", "wrapTextWithAnsi: the text has %d bytes, and the limit is %d", len(text), maxWrappedBytes))
			}
			var lines []any
			for _, line := range columns.Wrap(text, count(width)) {
				lines = append(lines, line)
			}
			return of.VM.NewArray(lines...)
		},
	}
}
