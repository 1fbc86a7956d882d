package node

import (
	"os"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/dop251/goja"
	"github.com/rivo/uniseg"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"primed/jsext/realm"
)

func localeNatives(*realm.Realm) realm.Natives {
	// canonical gives "" for what is no language tag.
	return realm.Natives{"canonical": func(name string) string {
		tag, err := language.Parse(name)
		if err != nil || strings.Contains(name, "_") {
			return ""
		}
		return tag.String()
	}}
}

func collatorNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{"comparer": func(locale string, numeric, ignoreAccents, ignoreCase bool) func(goja.FunctionCall) goja.Value {
		var options []collate.Option
		if numeric {
			options = append(options, collate.Numeric)
		}
		if ignoreAccents {
			options = append(options, collate.IgnoreDiacritics)
		}
		if ignoreCase {
			options = append(options, collate.IgnoreCase, collate.IgnoreWidth)
		}
		collator := collate.New(language.Make(locale), options...)
		return func(call goja.FunctionCall) goja.Value {
			return r.VM.ToValue(collator.CompareString(norm.NFC.String(call.Argument(0).String()), norm.NFC.String(call.Argument(1).String())))
		}
	}}
}

func segmenterNatives(r *realm.Realm) realm.Natives {
	// ends gives where each segment ends, in UTF-16 units.
	return realm.Natives{"ends": func(text, granularity string) goja.Value {
		next := uniseg.FirstSentenceInString
		switch granularity {
		case "word":
			next = uniseg.FirstWordInString
		case "grapheme":
			next = func(text string, state int) (string, string, int) {
				grapheme, rest, _, state := uniseg.FirstGraphemeClusterInString(text, state)
				return grapheme, rest, state
			}
		}
		var ends []any
		for end, state := 0, -1; text != ""; {
			var segment string
			segment, text, state = next(text, state)
			for _, c := range segment {
				end += utf16.RuneLen(c)
			}
			ends = append(ends, end)
		}
		return r.VM.NewArray(ends...)
	}}
}

func zoneNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{
		"localZone": localZone,
		// zone returns a function from a time to the zone's abbreviation and offset in seconds, or null.
		"zone": func(name string) any {
			location, err := time.Local, error(nil)
			if name != "" {
				location, err = time.LoadLocation(name)
			}
			if err != nil {
				return nil
			}
			return func(millis int64) goja.Value { return r.VM.NewArray(time.UnixMilli(millis).In(location).Zone()) }
		},
	}
}

// localZone names the zone that Date uses, which is the process's.
func localZone() string {
	if name := time.Local.String(); name != "Local" {
		return name
	}
	link, _ := os.Readlink("/etc/localtime") // where it is no link, the zone has no name
	_, name, _ := strings.Cut(link, "zoneinfo/")
	return name
}
