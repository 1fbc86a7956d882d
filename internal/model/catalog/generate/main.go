// Command generate writes the catalog's table from the data in charm.land/catwalk.
// It reads the module's JSON files, so the module is not a dependency.
package main

import (
	"bytes"
	"cmp"
	"fmt"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"primed/schema"
)

const (
	source = "charm.land/catwalk@v0.52.86"
	// toolchain is new enough for the go command to unpack source.
	toolchain = "go1.27.3"
)

type model struct {
	ID        string   `json:"id"`
	Input     float64  `json:"cost_per_1m_in"`
	Output    float64  `json:"cost_per_1m_out"`
	CachedIn  float64  `json:"cost_per_1m_in_cached"`
	CachedOut float64  `json:"cost_per_1m_out_cached"`
	Window    int64    `json:"context_window"`
	MaxTokens int64    `json:"default_max_tokens"`
	Reasons   bool     `json:"can_reason"`
	Efforts   []string `json:"reasoning_levels"`
	Images    bool     `json:"supports_attachments"`
}

func main() {
	if err := generate(); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func generate() error {
	download := exec.Command("go", "mod", "download", "-json", source)
	download.Dir, download.Env = os.TempDir(), append(os.Environ(), "GOTOOLCHAIN="+toolchain)
	download.Stderr = os.Stderr
	report, err := download.Output()
	if err != nil {
		return fmt.Errorf("download %s: %w: %s", source, err, gjson.GetBytes(report, "Error"))
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, "// Code generated from %s (MIT, Charmbracelet, Inc). DO NOT EDIT.\n\npackage catalog\n", source)
	for _, provider := range []string{"anthropic", "openai"} {
		data, err := os.ReadFile(filepath.Join(gjson.GetBytes(report, "Dir").Str, "internal/providers/configs", provider+".json"))
		if err != nil {
			return err
		}
		var file struct {
			Models []model `json:"models"`
		}
		if err := schema.Unmarshal(data, &file); err != nil {
			return fmt.Errorf("%s: %w", provider, err)
		}
		fmt.Fprintf(&out, "\nfunc %sModels() []row {\nreturn []row{\n", provider)
		for _, m := range file.Models {
			fmt.Fprintf(&out, "{%s},\n", row(m))
		}
		out.WriteString("}\n}\n")
	}
	code, err := format.Source(out.Bytes())
	if err != nil {
		return err
	}
	return os.WriteFile("table.go", code, 0o644)
}

func row(m model) string {
	// The source has the price of a cache read in either field. It is the lower one; only a write costs more than input.
	read, write := min(m.CachedIn, m.CachedOut), max(m.CachedIn, m.CachedOut)
	if read == 0 {
		read = write
	}
	if write < m.Input {
		write = m.Input
	}
	var traits []string
	if m.Reasons {
		traits = append(traits, "reasons")
	}
	if m.Images {
		traits = append(traits, "sees")
	}
	traits = append(traits, correctGPT(&m)...)
	return fmt.Sprintf("%q, %d, %d, Rates{%.6g, %.6g, %.6g, %.6g}, %q, %s", m.ID, m.Window, m.MaxTokens,
		m.Input, m.Output, read, write, strings.Join(m.Efforts, " "), cmp.Or(strings.Join(traits, "|"), "0"))
}

// correctGPT applies what the source leaves out about OpenAI's models, and returns their further traits.
func correctGPT(m *model) (traits []string) {
	var version float64
	if _, err := fmt.Sscanf(m.ID, "gpt-%f", &version); err != nil || version < 5 {
		return nil
	}
	if m.Window > 1_000_000 {
		traits = append(traits, "dearerWhenLong")
	}
	has := func(word string) bool { return strings.Contains(m.ID, word) }
	// From 5.4 on, Chat Completions takes tools only with the effort "none", which some models lack.
	if has("-pro") || has("-codex") || has("-astra") || version >= 6.1 && has("-sol") {
		return append(traits, "needsResponses")
	}
	if version >= 5.1 { // "none" took the place of "minimal"
		m.Efforts = append([]string{"none"}, slices.DeleteFunc(m.Efforts, func(e string) bool { return e == "none" || e == "minimal" })...)
	}
	if version >= 5.4 {
		traits = append(traits, "toolsStopReasoning")
	}
	return traits
}
