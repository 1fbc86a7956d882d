package node

import (
	"context"
	"errors"
	"net"
	"strings"

	"github.com/dop251/goja"

	"primed/jsext/realm"
)

func dnsNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{"lookup": func(host string) goja.Value {
		return r.Promise(nil, func(ctx context.Context) func() goja.Value {
			addresses, err := net.DefaultResolver.LookupHost(ctx, host)
			result := realm.Natives{"addresses": strings.Join(addresses, " ")}
			if failure, ok := errors.AsType[*net.DNSError](err); ok && !failure.IsNotFound {
				result["code"] = "EAI_AGAIN"
			}
			return func() goja.Value { return r.Object(result) }
		})
	}}
}
