package schema

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// A drawing makes JSON for a type. Unless it is tame, that has rare spellings and faults.
type drawing struct {
	*rapid.T
	tame bool
}

func (d drawing) pick(usual []string, rare ...string) string {
	if !d.tame && rapid.IntRange(0, 30).Draw(d.T, "rare") == 15 {
		usual = rare
	}
	return rapid.SampledFrom(usual).Draw(d.T, "piece")
}

func (d drawing) list(most int, item func() string) []string {
	items := make([]string, rapid.IntRange(0, most).Draw(d.T, "count"))
	for i := range items {
		items[i] = item()
	}
	return items
}

func (d drawing) text() string {
	usual := []string{"a", "user", strings.Repeat("row ", 14), `\n`, `\"`, `\\`, `\/`, `\u001b`, `\u00E9`, "’", "\x7f", strings.Repeat(`x\t`, 6000)}
	return `"` + strings.Join(d.list(4, func() string { return d.pick(usual, `\ud83d\ude00`, `\ud83d`, `\u+123`, `\u12`, `\x`, "\xff", "\t") }), "") + `"`
}

func (d drawing) value(of reflect.Type) string {
	if wrong := d.pick([]string{""}, "null", "7", `"s"`, "[]", "{}", " 1", "", "[1,]", strings.Repeat("[", 70)+strings.Repeat("]", 70)); wrong != "" {
		return wrong
	}
	switch {
	case of == reflect.TypeFor[JSON]():
		return d.pick([]string{"null", "-1.5e3", `{` + d.text() + `:[true,{},` + d.text() + `]}`}, "tru", `{"a"}`, `{1:1}`)
	case of == reflect.TypeFor[Content]() && rapid.Bool().Draw(d.T, "bare"), of.Kind() == reflect.String:
		return d.text()
	case of.Kind() == reflect.Pointer:
		return d.value(of.Elem())
	case of.Kind() == reflect.Slice:
		return "[" + strings.Join(d.list(3, func() string { return d.value(of.Elem()) }), ",") + "]"
	case of.Kind() == reflect.Struct:
		return "{" + strings.Join(d.list(8, func() string { return d.member(of) }), ",") + "}"
	case of.Kind() == reflect.Bool:
		return d.pick([]string{"true", "false"}, "True")
	case of.Kind() == reflect.Float64:
		return d.pick([]string{"0", "-0", "0.25", "1E-7"}, "1e999", "1.", ".5", "-", "+1")
	}
	return d.pick([]string{"0", "-3", "1767225600000"}, "01", "-01", "1.0", "1e3", "+1", "9223372036854775808")
}

func (d drawing) member(of reflect.Type) string {
	fields := reflect.VisibleFields(of)
	if nested := slices.DeleteFunc(slices.Clone(fields), func(f reflect.StructField) bool {
		return !slices.Contains([]string{"Message", "Content", "Usage", "Cost"}, f.Name)
	}); len(nested) > 0 && rapid.Bool().Draw(d.T, "nested") {
		fields = nested
	}
	field := rapid.SampledFrom(fields).Draw(d.T, "field")
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",") // or one that no field has
	return `"` + d.pick([]string{name}, strings.ToUpper(name), `\u0069d`) + `":` + d.value(field.Type)
}

func TestAnEntryIsReadAsTheLibraryReadsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawing{t, rapid.Bool().Draw(t, "tame")}
		line := []byte(d.value(reflect.TypeFor[Entry]()))
		if at := rapid.IntRange(0, len(line)-1).Draw(t, "at"); !d.tame && rapid.Bool().Draw(t, "damaged") {
			line = slices.Delete(line, at, rapid.SampledFrom([]int{at + 1, len(line)}).Draw(t, "to"))
		}
		want := &Entry{}
		err := json.Unmarshal(line, want, tolerant)
		got := &Entry{}
		ours := Unmarshal(line, got)
		clear(line) // nothing may be part of it
		if (ours == nil) != (err == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("our error is %v, the library's is %v, and they differ in %s", ours, err, cmp.Diff(want, got))
		}
	})
}

func TestAStringIsQuotedAndUnquotedAsTheLibraryDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.SliceOfN(rapid.ByteMax(0x7f), 0, 300), rapid.SliceOf(rapid.Byte()), rapid.Map(rapid.String(), Bytes)).Draw(t, "text")
		text = slices.Concat(bytes.Repeat([]byte("é "), rapid.IntRange(0, 50).Draw(t, "lead")), text)
		want, _ := jsontext.AppendQuote(nil, text)
		if got := appendQuoted(make([]byte, 0, quotedSize(text)), text); !bytes.Equal(got, want) || Unquote(got) != string(bytes.Runes(text)) {
			t.Fatalf("got %s, which is %q; want %s", got, Unquote(got), want)
		}
	})
}

func TestABulkyValueEncodesAsTheLibraryEncodesIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(rapid.StringN(1, 9, -1).Draw(t, "text")+rapid.SampledFrom([]string{"\n", "\xff"}).Draw(t, "end"), rapid.IntRange(1, 20_000).Draw(t, "times"))
		message := &Message{Content: Content{{Text: text}, {Type: BlockText}, {Arguments: MustMarshal(text)}}}
		v := []any{text, &text, message, map[string]any{text + "b": text, text + "a": []string{text}}, struct {
			Empty []string `json:",omitempty"`
			Text  string   `json:",omitempty"`
		}{nil, text}}
		want, _ := json.Marshal(v, writing)
		if got, err := MarshalMessages(v, []*Message{message}); err != nil || !bytes.Equal(got, EscapeControls(want)) {
			t.Fatalf("got %.200s, %v; want %.200s", got, err, want)
		}
	})
}
