package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A Failure is why a request brought no whole reply.
type Failure struct {
	// Status is the HTTP status, or zero for a failure inside or before a response.
	Status int
	// Message is in the service's own words where it gave any.
	Message string
	Remedy  string
	// Transient says that the same request may succeed later: after Wait, if that is not zero.
	Transient bool
	Wait      time.Duration
	// Overflow says that the prompt is too long for the model.
	Overflow bool
}

func (f *Failure) Error() string {
	if f.Status == 0 {
		return f.Message
	}
	return fmt.Sprintf("HTTP %d: %s", f.Status, f.Message)
}

// Says reports whether the message has one of these lower-case fragments, in any case.
func (f *Failure) Says(fragments ...string) bool { return mentions(f.Message, fragments...) }

func mentions(text string, fragments ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(fragments, func(fragment string) bool { return strings.Contains(text, fragment) })
}

const checkAddress = "check the model's id, and the provider's baseUrl and api in models.json"

// ResponseFailure interprets a response whose status is not success.
func ResponseFailure(status int, header http.Header, body string) *Failure {
	f := classify(status, body)
	f.Status, f.Wait = status, retryAfter(header)
	if should, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil && !f.Overflow {
		f.Transient = should
	}
	if location := header.Get("Location"); status/100 == 3 {
		f.Message = "redirected to " + excerpt(location) + ", where the key is not sent"
		f.Remedy = "if that address is right, make it the provider's baseUrl in models.json"
	}
	return f
}

// EventFailure interprets an error that arrived inside a stream.
func EventFailure(event gjson.Result) *Failure {
	status := int(event.Get("error.code").Int())
	if status < 400 || status > 599 {
		status = http.StatusInternalServerError
		if mentions(event.Get("error.type").Str, "invalid_request", "authentication", "permission", "not_found", "too_large") {
			status = http.StatusBadRequest
		}
	}
	return classify(status, event.Raw)
}

// classify goes by status and code first. Only an overflow is known by its text.
func classify(status int, body string) *Failure {
	root := gjson.Parse(body)
	if root.IsArray() {
		root = root.Get("0")
	}
	f := &Failure{Message: excerpt(cmp.Or(describe(root), strings.TrimSpace(body), http.StatusText(status)))}
	codes := root.Get("[error.type,error.code,error.details,type,code]").Raw
	limited := status == http.StatusTooManyRequests || mentions(codes, "rate_limit") || f.Says("rate limit", "tokens per minute")
	switch {
	case status == http.StatusPaymentRequired || mentions(codes, "insufficient_quota", "billing", "spend_limit", "usage_limit"):
		f.Remedy = "check the account's credit and limits"
	case !limited && isOverflow(codes+f.Message):
		f.Overflow, f.Remedy = true, "shorten the conversation, or use a model with a larger context window"
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		f.Remedy = checkAddress
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooManyRequests, status >= 500:
		f.Transient = true
	}
	return f
}

// describe finds the message in the shapes of error that servers use.
func describe(body gjson.Result) string {
	for _, path := range []string{"error.message", "error", "message", "detail"} {
		if message := body.Get(path).Str; message != "" {
			// A gateway may keep the upstream service's words apart from its own.
			return strings.TrimSpace(message + " " + body.Get("error.metadata.raw").Str)
		}
	}
	return ""
}

func isOverflow(text string) bool {
	return mentions(text,
		"prompt is too long", "request_too_large", "exceed context limit", // Anthropic
		"exceeds the context window", "context_length_exceeded", // OpenAI
		"maximum context length",             // OpenRouter, vLLM, DeepSeek, LiteLLM
		"reduce the length of the messages",  // Groq
		"too large for model with",           // Mistral
		"exceeds the available context size", // llama.cpp
		"greater than the context length",    // LM Studio
		"exceeded max context length",        // Ollama
		"maximum prompt length is",           // xAI
	) || mentions(text, "input token count") && mentions(text, "exceeds the maximum") // Gemini
}

func retryAfter(header http.Header) time.Duration {
	for _, form := range []struct{ name, unit string }{{"Retry-After-Ms", "ms"}, {"Retry-After", "s"}} {
		if wait, err := time.ParseDuration(header.Get(form.name) + form.unit); err == nil {
			return max(wait, 0)
		}
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

// excerpt makes one bounded line of a server's text. It cuts between words, so
// that a key which the server echoes is either whole, and can be masked, or gone.
func excerpt(text string) string {
	const limit = 1000
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > limit {
		text = text[:max(0, strings.LastIndexAny(text[:limit], ` ",<`))] + "…"
	}
	return text
}
