package schema_test

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"primed/schema"
)

// someText draws a JSON string that is short or very long.
func someText(t *rapid.T) string {
	filler := strings.Repeat(`a\"b\\`, rapid.SampledFrom([]int{0, 1, 1400}).Draw(t, "filler"))
	return `"` + filler + quotedText(t)[1:]
}

// someObject draws an object whose names repeat, and whose values are of any shape.
func someObject(t *rapid.T, names ...string) string {
	var members []string
	for range rapid.IntRange(0, 4).Draw(t, "members") {
		form := rapid.SampledFrom([]string{`%s`, `%s`, ` %s `, `[%s,%[1]s]`, `{%s : %[1]s}`, `{"Text":%s}`, `[{"type":"text","text":%s}]`, `null%.0s`, `7%.0s`})
		members = append(members, fmt.Sprintf(`"%s":`+strings.ReplaceAll(form.Draw(t, "form"), "[1]", "[2]"), rapid.SampledFrom(names).Draw(t, "name"), someText(t)))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestVeryLongStringsDecodeAndFailAsTheLibraryHasThem(t *testing.T) {
	type value struct {
		Text    string
		Named   schema.Kind
		Number  int
		Raw     schema.JSON
		Any     any
		Content schema.Content
		Inner   *value
	}
	tolerant := json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	rapid.Check(t, func(t *rapid.T) {
		data := someObject(t, "Text", "Named", "Number", "Raw", "Raw", "Content", "Inner", "Unknown")
		data = `{"Any":[` + someText(t) + `],"Inner":` + data + `}`
		if rapid.Bool().Draw(t, "damaged") {
			at := len(data) * rapid.IntRange(0, 100).Draw(t, "where") / 100
			data = data[:at] + rapid.SampledFrom([]string{`"`, `\`, "\n", `\x`, `\u12`, `\u+123`, "}"}).Draw(t, "damage") + data[at:]
		}
		var want value
		wanted := json.Unmarshal([]byte(data), &want, tolerant)
		for _, unmarshal := range []func([]byte, any) error{schema.Unmarshal, schema.UnmarshalShared} {
			var got value
			if err := unmarshal([]byte(data), &got); (err == nil) != (wanted == nil) || err == nil && !reflect.DeepEqual(got, want) {
				t.Fatalf("got the error %v, want %v; or else the values differ", err, wanted)
			}
		}
	})
}

func TestMembersAreThoseThatADecoderFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		object := " " + someObject(t, "a", `\u0061`, `b\"`, ":,}") + "\n"
		var got, want []string
		for name, value := range schema.Members(schema.JSON(object)) {
			got = append(got, name, string(value))
		}
		for name, value := range gjson.Parse(object).ForEach {
			want = append(want, name.Str, value.Raw)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %.60q, want %.60q", got, want)
		}
	})
}

func TestAVeryLongStringIsHeldToItsKeywords(t *testing.T) {
	long, emoji := `"`+strings.Repeat("y", 9000)+`"`, `"`+strings.Repeat(`\ud83d\ude00`, 700)+`"`
	standIn := `"` + strings.Repeat("x", 682) + `"`
	for _, c := range []struct {
		keywords, value string
		valid           bool
	}{
		{`"type":"string","minLength":1`, long, true},
		{`"minLength":700`, emoji, true},
		{`"minLength":701`, emoji, false},
		{`"maxLength":8999`, long, false},
		{`"pattern":"x"`, long, false},
		{`"format":"uri"`, long, false},
		{`"type":"object"`, long, false},
		{`"const":` + standIn, long, false},
		{`"enum":[[` + standIn + `]]`, "[" + long + "]", false},
		{`"not":{"enum":[` + long + `]}`, long, false},
		{`"not":{"uniqueItems":true}`, "[" + long + "," + emoji + "]", false},
	} {
		validator, err := schema.Compile(schema.JSON(`{"properties":{"a":{` + c.keywords + `}}}`))
		if err != nil {
			t.Fatal(err)
		}
		value := `{"a":` + c.value + `}`
		if got, err := validator.Check(schema.JSON(value)); (err == nil) != c.valid || c.valid && string(got) != value {
			t.Errorf("%.40s: got %.40s, %.100v", c.keywords, got, err)
		}
	}
}

func TestAppendingInStepsIsAppending(t *testing.T) {
	long := []byte(strings.Repeat("abcdefg", 100_000))
	for _, size := range []int{0, 1, 256 << 10, 256<<10 + 1, len(long)} {
		if got := schema.Append(long[:size:size], nil, long[:size], long); !bytes.Equal(got, slices.Concat(long[:size], long[:size], long)) {
			t.Errorf("with %d bytes: got %d", size, len(got))
		}
	}
}
