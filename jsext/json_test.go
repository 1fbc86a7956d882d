package jsext_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"primed/schema"
	"primed/tools"
)

// expression draws JavaScript for a value that JSON.stringify takes.
func expression(t *rapid.T, depth int) string {
	leaves := strings.Fields(`null undefined true -0 1e21 0.1 -7 NaN -Infinity Symbol() ()=>1 new(Date)(0) new(Map)() Object(3) Object("é")
		Object(false) "\ud800x" "a\n\"\u007f\u2028😀" Uint8Array.of(1,2) [,1] /x/ JSON.rawJSON("1.50") Object.create(null)
		({toJSON:(key)=>key}) ({toJSON(){}}) ({"\udc00":1}) Object.create({inherited:1}) new(Proxy)(()=>1,{})
		({toJSON:()=>Object.assign(Object(8),{toJSON(){}})})`)
	shapes := []string{"[A,B]", "({b:A,1:B})", "new Proxy([A,B],{})", "new Proxy({x:A,y:B},{})", "({get g(){return A},h:B})", "({toJSON:()=>[A,B]})"}
	if depth == 0 || rapid.IntRange(0, 3).Draw(t, "kind") == 0 {
		return rapid.SampledFrom(leaves).Draw(t, "leaf")
	}
	return strings.NewReplacer("A", expression(t, depth-1), "B", expression(t, depth-1)).Replace(rapid.SampledFrom(shapes).Draw(t, "shape"))
}

func TestAValueLeavesJavaScriptAsStringifyWritesIt(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", `export default (pi: any) => pi.registerTool({ name: "a", parameters: {}, execute(_id: string, { code }: any) {
		const details = [new Function("return " + code)()];
		return { content: JSON.stringify(details), details };
	} });`)
	set := w.load()
	rapid.Check(t, func(t *rapid.T) {
		arguments := schema.MustMarshal(map[string]string{"code": expression(t, 3)})
		result := callWith(t.Context(), set, "a", tools.Call{Arguments: arguments})
		want, err := schema.Marshal(schema.JSON(result.Content.Text()))
		if diff := cmp.Diff(string(want), string(result.Details)); err != nil || diff != "" {
			t.Fatal(result.Content.Text(), err, diff)
		}
	})
}
