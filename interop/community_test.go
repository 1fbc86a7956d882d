//go:build linux

package interop

import "testing"

func TestCommunityPackagesRegisterTheSame(t *testing.T) {
	for _, name := range []string{
		"@aliou/pi-processes", "@baochunli/pi-collaborating-agents", "pi-aliases", "pi-markdown-preview", "pi-mcp-adapter", "pi-mermaid",
		"pi-prompt-template-model", "pi-subagents", "pi-sync-system-theme", "pi-system-theme", "pi-web-access",
	} {
		t.Run(name, func(t *testing.T) { compare(t, loading(t, installed(name))) })
	}
}
