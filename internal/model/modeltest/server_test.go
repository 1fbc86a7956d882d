package modeltest_test

import (
	"net/http"
	"strings"
	"testing"

	"primed/internal/model/modeltest"
)

func TestTheServerRejectsWhatTheServicesDo(t *testing.T) {
	const (
		chat, messages = "/v1/chat/completions", "/v1/messages"
		use            = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]}`
		answer         = `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"r"}]}`
	)
	for _, c := range []struct{ path, messages, why string }{
		{chat, `{"role":"user","content":"` + "\xff" + `"}`, "not valid JSON"},
		{chat, `{"role":"user","content":"\ud83c"}`, "not valid JSON"},
		{chat, `{"role":"assistant","content":""}`, "empty"},
		{chat, `{"role":"tool","tool_call_id":"a","content":"r"}`, "no open call"},
		{messages, use, "no result"},
		{messages, use + "," + answer + "," + use + "," + answer, "used twice"},
		{messages, use + `,{"role":"user","content":"wait"},` + answer, "must come first"},
		{messages, strings.Replace(use, `"a"`, `"a.b"`, 1), "call id"},
		{messages, strings.Replace(use, `"f"`, `"f g"`, 1), "called name"},
		{messages, `{"role":"user","content":" "}`, "blank"},
		{messages, `{"role":"assistant","content":[{"type":"thinking","signature":"x"}]}`, "signature"},
	} {
		server := modeltest.Start()
		request, _ := http.NewRequest(http.MethodPost, server.URL()+c.path, strings.NewReader(`{"model":"m","max_tokens":9,"messages":[`+c.messages+`]}`))
		request.Header.Set("Anthropic-Version", "2023-06-01")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		server.Close()
		if why := strings.Join(server.Rejected(), "; "); response.StatusCode != http.StatusBadRequest || !strings.Contains(why, c.why) {
			t.Errorf("%s: got %d %q, want 400 and %q", c.messages, response.StatusCode, why, c.why)
		}
	}
}
