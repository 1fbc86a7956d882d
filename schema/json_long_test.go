package schema_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"primed/schema"
)

// quotedText draws a JSON string with every kind of escape, and with bytes that are not UTF-8.
func quotedText(t *rapid.T) string {
	pieces := []string{"row", " ", "[{", `\n`, `\t`, `\r`, `\"`, `\\`, "é", "’", "\u2028", "\u0085", "\u202e", "\x7f"}
	if rapid.Bool().Draw(t, "rare") {
		pieces = append(pieces, `\/`, `\b`, `\u0041`, `\u2029`, `\ud83d\ude00`, `\ud83d`, "\xff", "\xe2\x80")
	}
	return `"` + strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "") + `"`
}

func TestALongValueDecodesAsAShortOneDoes(t *testing.T) {
	type value struct {
		Text, Null string
		Raw        schema.JSON
		Any        any
	}
	rapid.Check(t, func(t *rapid.T) {
		text, padding := quotedText(t), strings.Repeat(" ", 5000)
		data := []byte(`{"Text":` + text + `,"Null":null,"Raw":[` + padding + text + `],"Any":{` + text + `:[1,` + text + `]}}`)
		var want value
		if err := json.Unmarshal(data, &want, jsontext.AllowInvalidUTF8(true)); err != nil {
			t.Fatal(err)
		}
		for _, unmarshal := range []func([]byte, any) error{schema.Unmarshal, schema.UnmarshalShared, schema.UnmarshalExact} {
			var got value
			before := bytes.Clone(data)
			if err := unmarshal(data, &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
			if _ = append(got.Raw, '!'); !bytes.Equal(data, before) {
				t.Fatal("appending to a member changed the input")
			}
		}
	})
}

func TestTextEncodesAlikeWhetherOrNotItWasEncodedBefore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := schema.JSON(quotedText(t))
		var text string
		if err := schema.Unmarshal(raw, &text); err != nil {
			t.Fatal(err)
		}
		got := schema.MustMarshal(raw)
		if want := schema.MustMarshal(text); !bytes.Equal(got, want) || bytes.ContainsAny(got, "\u2028\u2029\u0085\u202e\x7f") {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestALongEntryEncodesAsAnyValueDoes(t *testing.T) {
	for _, piece := range []string{"plain ", "\x01\"\u2028"} {
		content := schema.Text(strings.Repeat(piece, 60_000))
		message := schema.MessageEntry("run", &schema.Message{Role: schema.RoleUser, Content: content})
		for _, e := range []*schema.Entry{message, schema.OwnEntry(schema.EntryPrompt, "run", schema.Prompt{Content: content})} {
			if list := schema.MustMarshal([]any{e}); !bytes.Equal(e.Line(), list[1:len(list)-1]) {
				t.Errorf("a %s of %q is stored otherwise than it encodes", e.Kind(), piece)
			}
		}
	}
}

func TestBracketsInStringsAreNoDepth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		depth := rapid.IntRange(schema.MaxDepth-1, schema.MaxDepth+1).Draw(t, "depth")
		data := "[" + quotedText(t) + "," + strings.Repeat("[", depth-1) + quotedText(t) + strings.Repeat("]", depth)
		if got := schema.TooDeep([]byte(data)); got != (depth > schema.MaxDepth) {
			t.Fatalf("TooDeep is %v at depth %d", got, depth)
		}
	})
}
