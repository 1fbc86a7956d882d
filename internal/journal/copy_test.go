package journal_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"primed/internal/journal"
	"primed/internal/secret"
)

func TestACopyKeepsEveryLineHoweverMuchItGrows(t *testing.T) {
	const key, name = "k3y-0f-the-vault", "A_SECRET_WITH_A_NAME_MUCH_LONGER_THAN_ITS_VALUE_TOKEN"
	path := filepath.Join(t.TempDir(), "old.jsonl")
	rapid.Check(t, func(t *rapid.T) {
		file := `{"type":"session","version":1,"id":"old"}` + "\n"
		var want []string
		for i, keys := range rapid.SliceOfN(rapid.IntRange(0, 30), 1, 40).Draw(t, "keys") {
			file += fmt.Sprintf(`{"type":"message","message":{"role":"user","content":"%d`+"\xff"+`%s"}}`+"\n", i, strings.Repeat(" "+key, keys))
			want = append(want, fmt.Sprintf("%d\uFFFD%s", i, strings.Repeat(" [masked:"+name+"]", keys)))
		}
		check(t, os.WriteFile(path, []byte(file), 0o600))
		imported, err := journal.Import(path)
		check(t, err)
		store := &journal.Memory{}
		log, _, err := journal.Open(store, "j", "/"+strings.Repeat("d", rapid.IntRange(0, 3000).Draw(t, "folder")))
		check(t, err)
		log.Secrets = secret.New(map[string]string{name: key})
		same(t, saidIn(log.Adopt(imported)), want)
		check(t, log.Begin())
		same(t, saidIn(collect(t, journal.Read(store, "j", 0))), want)
		same(t, utf8.Valid(bytesOf(t, store)), true)
	})
}
