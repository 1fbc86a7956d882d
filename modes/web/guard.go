package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"primed/rpc"
)

// tokenProtocol begins the subprotocol in which a browser, which cannot set headers, sends the token in base64url.
const tokenProtocol = rpc.Subprotocol + ".token."

const minTokenLength, maxTokenLength = 16, 4096

// ParseToken trims a token and checks it. Its errors go on from the token's name.
func ParseToken(text string) (string, error) {
	token := strings.TrimSpace(text)
	switch {
	case token == "":
		return "", errors.New("is not set, or blank")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New("must fit in a header, so it may have only visible ASCII characters and no spaces")
	case len(token) < minTokenLength:
		return "", fmt.Errorf("is too short: it needs at least %d characters", minTokenLength)
	case len(token) > maxTokenLength:
		return "", fmt.Errorf("is too long for a header: it may have at most %d characters", maxTokenLength)
	}
	return token, nil
}

// ParseOrigin returns an origin as a browser sends it.
func ParseOrigin(text string) (string, error) {
	u, err := url.Parse(strings.TrimSuffix(strings.ToLower(text), "/"))
	if err != nil || u.Scheme == "" || u.Hostname() == "" || strings.Contains(u.Host, "*") || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
		return "", errors.New("an origin is a scheme, a host and perhaps a port, such as https://app.example.com, with no wildcard")
	}
	usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, usual), nil
}

// guarded admits requests that have the token and come from no page, or an allowed one.
// An Origin that equals the Host proves nothing: a page's own name can be made to resolve to this machine.
func (s *Server) guarded(next http.HandlerFunc) http.HandlerFunc {
	wanted := sha256.Sum256([]byte(s.config.Token))
	foreign := func(origin string) bool { return !slices.Contains(s.config.Origins, strings.ToLower(origin)) }
	return func(w http.ResponseWriter, r *http.Request) {
		given := sha256.Sum256([]byte(tokenOf(r))) // so that the comparison hides the length too
		switch {
		case slices.ContainsFunc(r.Header.Values("Origin"), foreign):
			s.refuse(w, r, http.StatusForbidden, "this Origin is not allowed; send none, or see --allow-origin")
		case subtle.ConstantTimeCompare(given[:], wanted[:]) != 1:
			w.Header().Set("WWW-Authenticate", `Bearer realm="primed"`)
			s.refuse(w, r, http.StatusUnauthorized, "the bearer token is missing or wrong")
		default:
			next(w, r)
		}
	}
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, status int, why string) {
	s.config.Log.Debug().Str("peer", r.RemoteAddr).Str("origin", r.Header.Get("Origin")).Msg("refused a request: " + why)
	w.Header().Set("Connection", "close")
	http.Error(w, why, status)
}

// tokenOf returns the one token that a request gets to try.
func tokenOf(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	for offer := range strings.SplitSeq(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), ",") {
		if encoded, ok := strings.CutPrefix(strings.TrimSpace(offer), tokenProtocol); ok {
			if token, err := base64.RawURLEncoding.DecodeString(encoded); err == nil {
				return string(token)
			}
		}
	}
	return ""
}
