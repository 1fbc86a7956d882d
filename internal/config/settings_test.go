package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"primed/internal/config"
)

func load(t *testing.T, text string) (config.Settings, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "settings.json"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.LoadSettings(dir)
}

func TestNullKeepsADefault(t *testing.T) {
	for _, text := range []string{
		`null`,
		`{"retry": null, "compaction": null, "httpIdleTimeoutMs": null}`,
		`{"retry": {"enabled": null, "maxRetries": null}, "compaction": {"keepRecentTokens": null}}`,
	} {
		if got, err := load(t, text); err != nil || !reflect.DeepEqual(got, config.DefaultSettings()) {
			t.Errorf("%s gives %+v, %v", text, got, err)
		}
	}
}

func TestAWholeNumberMayHaveAPointOrAnExponent(t *testing.T) {
	got, err := load(t, `{"retry": {"maxRetries": 5.0}, "compaction": {"reserveTokens": 8e3}}`)
	if err != nil || got.Retry.MaxRetries != 5 || got.Compaction.ReserveTokens != 8000 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnyOtherNumberIsRefusedWithItsLine(t *testing.T) {
	for _, number := range []string{"2.5", "-1", "1e30", "1e999"} {
		_, err := load(t, "{\n\"retry\": {\n\"maxRetries\": "+number+"\n}}")
		if err == nil || !strings.Contains(err.Error(), `settings.json:3: "retry.maxRetries" must be a`) {
			t.Errorf("%s gives %v", number, err)
		}
	}
}
