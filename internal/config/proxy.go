package config

import (
	"cmp"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// Proxies returns the function that picks a URL's proxy by HTTP_PROXY, HTTPS_PROXY and NO_PROXY, in either case.
func (e Env) Proxies() func(*url.URL) (*url.URL, error) {
	variable := func(name string) string { return cmp.Or(e[name], e[strings.ToLower(name)]) }
	proxies := httpproxy.Config{HTTPProxy: variable("HTTP_PROXY"), HTTPSProxy: variable("HTTPS_PROXY"), NoProxy: variable("NO_PROXY")}
	return proxies.ProxyFunc()
}
