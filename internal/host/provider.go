package host

import (
	"context"
	"net/http"
	"strings"

	"primed/internal/model/wire"
	"primed/jsext"
	"primed/schema"
)

// checkProvider refuses PROVIDER/ID if it is an extension's virtual model.
func checkProvider(g *jsext.Generation, name string) error {
	if name == "" {
		return nil
	}
	if claims := g.Registered("virtual-model", name); len(claims) > 0 {
		return schema.Model.Errorf("%s registers the model %s, and pi.registerVirtualModel is not supported by primed; choose another model", claims[0].Source, name)
	}
	return nil
}

// providerTap shows a session's model requests to its extensions.
type providerTap struct {
	*runtime
	// silent is for summaries, which raise no events.
	silent bool
}

func (t providerTap) Request(ctx context.Context, to schema.ModelInfo, post *wire.Post) error {
	if err := t.awaitAssembly(ctx); err != nil {
		return err
	}
	if err := checkProvider(t.extensions.Current(), to.Name()); err != nil || t.silent {
		return err
	}
	var headers map[string]*string
	if t.hooks.Ask(ctx, "before_provider_headers", "providerHeaders", func() members { return members{"headers": flatten(post.Header)} }, &headers) {
		applyHeaders(post.Header, headers)
	}
	if payload, answered := t.hooks.Payload(ctx, post.Body); answered {
		post.Body = wire.Body{payload}
	}
	return ctx.Err()
}

func (t providerTap) Response(ctx context.Context, status int, header http.Header) {
	if !t.silent {
		t.hooks.Ask(ctx, "after_provider_response", "emit", func() members { return members{"status": status, "headers": flatten(header)} }, nil)
	}
}

// flatten gives headers the form that they have in JavaScript.
func flatten(header http.Header) map[string]string {
	flat := make(map[string]string, len(header))
	for name, values := range header {
		flat[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	return flat
}

// applyHeaders makes header what handlers left of its flat form. Null removes
// one, and a name that they spelt in another case beats the one they were given.
func applyHeaders(header http.Header, edited map[string]*string) {
	clear(header)
	for _, respelt := range []bool{false, true} {
		for name, value := range edited {
			switch {
			case respelt == (name == strings.ToLower(name)):
			case value == nil:
				header.Del(name)
			default:
				header.Set(name, *value)
			}
		}
	}
}
