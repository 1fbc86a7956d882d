package jsext_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Each script in testdata/parity exports a list of cases. The .txt file beside
// it is what record.mjs printed for them under Node.js 22, with typebox 1.3.
func TestScriptsGiveWhatNodeGives(t *testing.T) {
	recorded, err := filepath.Glob("testdata/parity/*.txt")
	must(t, err)
	equal(t, len(recorded) > 0, true)
	for _, file := range recorded {
		t.Run(filepath.Base(file), func(t *testing.T) {
			w := newWorld(t, false)
			for name, source := range map[string]string{"cases.js": strings.TrimSuffix(file, "txt") + "js", "report.js": "testdata/parity/report.js"} {
				data, err := os.ReadFile(source)
				must(t, err)
				w.write(name, string(data))
			}
			want, err := os.ReadFile(file)
			must(t, err)
			result := w.run(`import cases from "../cases.js"; import report from "../report.js";`, "return report(cases);")
			if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(result.Content.Text(), "\n")); diff != "" {
				t.Errorf("-node +primed:\n%s", diff)
			}
		})
	}
}
