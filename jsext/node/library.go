package node

import "primed/jsext/realm"

// libraryModules are events, streams and the rest of Node that leaves the system alone. A module whose
// value is a class is exact, or its subclasses would seem to have every static member.
func libraryModules() []realm.Module {
	return []realm.Module{
		{File: "assert.ts", Name: "node:assert", Exact: true},
		{File: "assert/strict.ts", Name: "node:assert/strict", Exact: true},
		{File: "async_hooks.ts", Name: "node:async_hooks", Natives: asyncHookNatives},
		{File: "cipher.ts", Natives: cipherNatives},
		{File: "crypto-hash.ts", Natives: hashNatives},
		{File: "crypto-keys.ts", Natives: derivationNatives},
		{File: "crypto.ts", Name: "node:crypto"},
		{File: "diagnostics_channel.ts", Name: "node:diagnostics_channel"},
		{File: "events.ts", Name: "node:events", Exact: true},
		{File: "inspect.ts", Natives: inspectNatives},
		{File: "perf_hooks.ts", Name: "node:perf_hooks", Globals: []string{"performance"}, Natives: performanceNatives},
		{File: "querystring.ts", Name: "node:querystring"},
		{File: "readline.ts", Name: "node:readline"},
		{File: "readline/promises.ts", Name: "node:readline/promises"},
		{File: "stream.ts", Name: "node:stream", Exact: true},
		{File: "stream/consumers.ts", Name: "node:stream/consumers"},
		{File: "stream/promises.ts", Name: "node:stream/promises"},
		{File: "string_decoder.ts", Name: "node:string_decoder"},
		{File: "timers/promises.ts", Name: "node:timers/promises"},
		{File: "tty.ts", Name: "node:tty"},
		{File: "util.ts", Name: "node:util"},
		{File: "util/types.ts", Name: "node:util/types", Natives: inspectNatives},
		{File: "webcrypto.ts", Globals: []string{"crypto"}, Natives: webCryptoNatives},
		{File: "worker_threads.ts", Name: "node:worker_threads"},
		{File: "zlib.ts", Name: "node:zlib", Natives: zlibNatives},
	}
}
