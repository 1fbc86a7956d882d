// Package node is the part of Node.js and the web platform that extensions get.
//
// What is here gives Node's results and error codes. Relative paths start at the
// session's folder, and nothing reaches the process's own standard streams.
package node

import (
	"embed"
	"slices"
	"strings"

	"primed/jsext/realm"
)

//go:embed js
var files embed.FS

// Layer lists the modules and globals.
func Layer() realm.Layer {
	return realm.Layer{
		Name:    "node",
		Files:   files,
		Resolve: resolve,
		Modules: slices.Concat(webModules(), intlModules(), libraryModules(), systemModules(), netModules(), httpModules()),
	}
}

// builtinNames are the modules that Node also has without the "node:" prefix.
const builtinNames = " assert assert/strict async_hooks buffer child_process cluster console constants crypto dgram" +
	" diagnostics_channel dns dns/promises domain events fs fs/promises http http2 https inspector inspector/promises" +
	" module net os path path/posix path/win32 perf_hooks process punycode querystring readline readline/promises repl" +
	" stream stream/consumers stream/promises stream/web string_decoder sys timers timers/promises tls trace_events tty" +
	" url util util/types v8 vm wasi worker_threads zlib "

// Builtins lists those modules, whether or not they are here.
func Builtins() []string { return strings.Fields(builtinNames) }

func resolve(specifier string) (string, bool) {
	name, prefixed := strings.CutPrefix(specifier, "node:")
	if name == "path/posix" {
		name = "path"
	}
	return "node:" + name, prefixed || strings.Contains(builtinNames, " "+name+" ")
}
