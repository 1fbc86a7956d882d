package journal_test

import (
	"strings"
	"testing"

	"primed/internal/journal"
	"primed/schema"
)

func TestAReadThatFailsInMidLineIsAnErrorAndNotTheEnd(t *testing.T) {
	t.Parallel()
	store := put(t, inDatabase(t), written(t, "short", strings.Repeat("long", 100_000)))
	var last error
	for _, last = range journal.Read(store, "j", 0) {
		_ = journal.Delete(store, "j")
	}
	same(t, schema.KindOf(last), schema.NotFound)
}
