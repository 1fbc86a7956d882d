package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"primed/schema"
)

// codexConfig names the model, with the window that the others get, and turns off what would reach for the network.
const codexConfig = `model = "instant"
model_provider = "loopback"
model_context_window = 1000000000
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[model_providers.loopback]
name = "loopback"
base_url = %q
wire_api = "responses"
experimental_bearer_token = %q

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
api_key_model_discovery = false
enable_request_compression = false
`

func (s *stage) codexHome() string { return filepath.Join(s.root, "home", ".codex") }

func prepareCodex(s *stage) error {
	s.printMode = []string{"exec", "--skip-git-repo-check"}
	config := fmt.Sprintf(codexConfig, s.model.URL+s.model.api.path, modelKey)
	return errors.Join(s.keepTemporaryFiles(), write(filepath.Join(s.codexHome(), "config.toml"), config))
}

// codexTurn starts Codex's app-server, takes one turn in a new thread and lets it exit.
func codexTurn(ctx context.Context, s *stage) ([]byte, cost, error) {
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, cost{}, err
	}
	defer requests.Close()
	answers, stdout, err := os.Pipe()
	if err != nil {
		return nil, cost{}, errors.Join(err, stdin.Close())
	}
	defer answers.Close()
	defer context.AfterFunc(ctx, func() { answers.Close() })()
	p, err := s.startOn(stdin, stdout, "app-server")
	if err := errors.Join(err, stdin.Close(), stdout.Close()); err != nil {
		return nil, cost{}, err
	}
	var printed bytes.Buffer
	lines := bufio.NewReader(io.TeeReader(answers, &printed))
	fmt.Fprintln(requests, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"bench","version":"0"}}}`)
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return nil, cost{}, fmt.Errorf("the app-server did not finish its turn: %w", err)
		}
		switch message := gjson.Parse(line); {
		case message.Get("error").Exists():
			return nil, cost{}, fmt.Errorf("the app-server answered %s", line)
		case message.Get("id").Int() == 1:
			fmt.Fprintln(requests, `{"method":"initialized"}`+"\n"+`{"id":2,"method":"thread/start","params":{}}`)
		case message.Get("id").Int() == 2:
			fmt.Fprintf(requests, `{"id":3,"method":"turn/start","params":{"threadId":%s,"input":[{"type":"text","text":%q}]}}`+"\n", message.Get("result.thread.id").Raw, prompt)
		case message.Get("method").Str == "turn/completed":
			requests.Close()
			spent, err := p.wait(ctx)
			return printed.Bytes(), spent, err
		}
	}
}

// codexResume has Codex store a thread, and adds the long session's messages to its rollout file.
func codexResume(ctx context.Context, s *stage, kilobytes int) (trial, error) {
	if _, err := s.print(ctx); err != nil {
		return nil, err
	}
	rollouts, _ := filepath.Glob(filepath.Join(s.codexHome(), "sessions/*/*/*/rollout-*.jsonl"))
	if len(rollouts) != 1 {
		return nil, fmt.Errorf("one run left %d rollout files", len(rollouts))
	}
	path, err := s.longSession(kilobytes * 1000)
	if err != nil {
		return nil, err
	}
	session, sessionErr := os.ReadFile(path)
	rollout, rolloutErr := os.ReadFile(rollouts[0])
	if err := errors.Join(sessionErr, rolloutErr); err != nil {
		return nil, err
	}
	ordinal := bytes.Count(rollout, []byte("\n"))
	for line := range bytes.Lines(session) {
		if entry := gjson.ParseBytes(line); entry.Get("message").Exists() {
			rollout = fmt.Appendf(rollout, `{"timestamp":%s,"ordinal":%d,"type":"response_item","payload":%s}`+"\n",
				entry.Get("timestamp").Raw, ordinal, responseItem(entry.Get("message")))
			ordinal++
		}
	}
	s.printMode = append(s.printMode, "resume", "--last")
	return s.printTrial(), os.WriteFile(rollouts[0], rollout, 0o600)
}

// responseItem turns a message of one block into an item of the Responses API.
func responseItem(message gjson.Result) string {
	block := message.Get("content.0")
	text := block.Get("text").Raw
	switch role := message.Get("role").Str; {
	case role == string(schema.RoleUser):
		return `{"type":"message","role":"user","content":[{"type":"input_text","text":` + text + `}]}`
	case role == string(schema.RoleToolResult):
		return fmt.Sprintf(`{"type":"function_call_output","call_id":%s,"output":%s}`, message.Get("toolCallId").Raw, text)
	case text == "":
		return fmt.Sprintf(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`, block.Get("id").Raw, block.Get("name").Raw, quoted(block.Get("arguments").Raw))
	default:
		return `{"type":"message","role":"assistant","content":[{"type":"output_text","text":` + text + `}]}`
	}
}
