// Package chat speaks OpenAI's Chat Completions API, as OpenAI and the many compatible servers do.
//
// A server other than OpenAI's gets only members that all of them take, unless models.json says otherwise.
package chat

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"primed/internal/model/wire"
	"primed/schema"
)

// API is a [wire.API].
type API struct {
	model   wire.Model
	url     *url.URL
	history *wire.History

	// The server's ways, some of them learnt by Adapt.
	limitField      string
	reasonWithTools bool
	streamsUsage    bool
	takesReasoning  bool
}

// New returns the API for one session's use of model.
func New(model wire.Model) *API {
	a := &API{
		model:           model,
		url:             model.BaseURL.JoinPath("chat", "completions"),
		reasonWithTools: wire.Or(model.Compat.ReasoningWithTools, true),
		streamsUsage:    wire.Or(model.Compat.UsageInStreaming, true),
		takesReasoning:  true,
		limitField:      "max_tokens",
	}
	if model.Provider == "openai" || a.hostedBy("openai.com") {
		a.limitField = "max_completion_tokens"
	}
	a.limitField = cmp.Or(model.Compat.MaxTokensField, a.limitField)
	a.history = wire.NewHistory(&a.model, a, "messages")
	return a
}

func (a *API) hostedBy(domain string) bool {
	return strings.HasSuffix("."+a.url.Hostname(), "."+domain)
}

// Encode implements [wire.API].
func (a *API) Encode(req *schema.Request, key string) (*wire.Post, error) {
	body, tokens, err := a.history.Encode(req)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
	members := map[string]any{a.limitField: a.model.OutputLimit(req, tokens)}
	if a.streamsUsage {
		members["stream_options"] = schema.JSON(`{"include_usage":true}`)
	}
	if effort := a.effort(req); effort != "" {
		members["reasoning_effort"] = effort
	}
	if req.SessionID != "" && a.hostedBy("openai.com") {
		members["prompt_cache_key"] = req.SessionID[:min(len(req.SessionID), 64)]
	}
	for name, value := range a.model.Sampling {
		if name != "model" && name != "messages" && name != "tools" {
			members[name] = value
		}
	}
	members["stream"] = true
	body, err = wire.Finish(body, members)
	return &wire.Post{URL: a.url, Header: header, Body: body}, err
}

func (a *API) effort(req *schema.Request) string {
	level := a.model.Level(req.Thinking)
	switch {
	case !a.reasonWithTools && len(req.Tools) > 0:
		return "none" // leaving it out is refused too, where the model reasons by default
	case level == "" || !wire.Or(a.model.Compat.ReasoningEffort, true):
		return ""
	case level == "off":
		return wire.Or(a.model.Levels[level], "")
	}
	return wire.Or(a.model.Levels[level], level)
}

// Adapt implements [wire.API].
func (a *API) Adapt(_ *schema.Request, refusal *wire.Failure) bool {
	unknown := refusal.Says("unsupported", "not supported", "unrecognized", "unknown", "not permitted")
	switch {
	case a.reasonWithTools && refusal.Says("function tools with reasoning_effort are not supported"):
		a.reasonWithTools = false
	case a.limitField == "max_tokens" && unknown && refusal.Says("max_completion_tokens"):
		a.limitField = "max_completion_tokens"
	case a.streamsUsage && unknown && refusal.Says("stream_options"):
		a.streamsUsage = false
	case a.takesReasoning && unknown && refusal.Says("reasoning_content", "'reasoning'"):
		a.takesReasoning = false
		a.history.Reset()
	default:
		return false
	}
	return true
}
