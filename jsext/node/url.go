package node

import (
	"github.com/dop251/goja"
	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/idna"

	"primed/jsext/realm"
)

// urlNatives give a URL as an object of its parts, or null if it is invalid.
func urlNatives(r *realm.Realm) realm.Natives {
	parts := func(u *whatwg.Url, err error) goja.Value {
		if err != nil {
			return goja.Null()
		}
		return r.Object(realm.Natives{
			"href": u.Href(false), "protocol": u.Protocol(), "username": u.Username(), "password": u.Password(), "host": u.Host(),
			"hostname": u.Hostname(), "port": u.Port(), "pathname": u.Pathname(), "search": u.Search(), "hash": u.Hash(),
		})
	}
	return realm.Natives{
		"parse":   func(text string) goja.Value { return parts(whatwg.Parse(text)) },
		"resolve": func(text, base string) goja.Value { return parts(whatwg.ParseRef(base, text)) },
		"change": func(href, part, value string) goja.Value {
			u, err := whatwg.Parse(href)
			if err == nil {
				map[string]func(string){
					"protocol": u.SetProtocol, "username": u.SetUsername, "password": u.SetPassword, "host": u.SetHost,
					"hostname": u.SetHostname, "port": u.SetPort, "pathname": u.SetPathname, "search": u.SetSearch, "hash": u.SetHash,
				}[part](value)
			}
			return parts(u, err)
		},
		"toUnicode": func(host string) string {
			text, _ := idna.ToUnicode(host) // a label that it cannot read stays as it is
			return text
		},
	}
}
