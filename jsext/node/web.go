package node

import (
	"strings"

	"primed/jsext/realm"
)

// webModules are the web platform's globals, and the modules that only compute.
func webModules() []realm.Module {
	return []realm.Module{
		{File: "abort.ts", Globals: []string{"AbortController", "AbortSignal", "EventTarget"}, Common: true},
		{File: "atomics.ts", Globals: []string{"Atomics", "SharedArrayBuffer"}, Natives: sleepNatives},
		{File: "buffer.ts", Name: "node:buffer", Globals: []string{"Buffer"}, Natives: bufferNatives},
		{File: "console.ts", Name: "node:console", Globals: []string{"console"}, Natives: logNatives},
		{File: "clone.ts", Globals: []string{"structuredClone"}},
		{File: "text.ts", Globals: []string{"TextEncoder", "TextDecoder", "atob", "btoa"}, Natives: textNatives},
		{File: "url.ts", Name: "node:url"},
		{File: "web-url.ts", Globals: []string{"URL", "URLSearchParams"}, Natives: urlNatives},
		{File: "dom-exception.ts", Globals: []string{"DOMException"}},
		{File: "event.ts", Globals: []string{"Event", "CustomEvent", "MessagePort"}},
		{File: "blob.ts", Globals: []string{"Blob", "File"}},
		{File: "fetch.ts", Globals: []string{"fetch"}, Natives: fetchNatives},
		{File: "fetch-messages.ts", Globals: []string{"Request", "Response"}},
		{File: "form-data.ts", Globals: []string{"FormData"}},
		{File: "headers.ts", Globals: []string{"Headers"}},
		{File: "stream-web.ts", Name: "node:stream/web", Globals: strings.Fields(`
			ReadableStream ReadableStreamDefaultController ReadableStreamDefaultReader
			WritableStream WritableStreamDefaultController WritableStreamDefaultWriter
			TransformStream TextDecoderStream TextEncoderStream CountQueuingStrategy ByteLengthQueuingStrategy`)},
		{File: "timers.ts", Name: "node:timers", Natives: timerNatives, Globals: []string{
			"setTimeout", "clearTimeout", "setInterval", "clearInterval", "setImmediate", "clearImmediate", "queueMicrotask",
		}},
	}
}

// intlModules are Intl, and the methods of the built-ins that use it.
func intlModules() []realm.Module {
	return []realm.Module{
		{File: "intl.ts", Globals: []string{"Intl"}},
		{File: "intl-collator.ts", Natives: collatorNatives, Methods: []string{"String.prototype.localeCompare"}},
		{File: "intl-date.ts", Natives: zoneNatives, Methods: []string{
			"Date.prototype.toLocaleString", "Date.prototype.toLocaleDateString", "Date.prototype.toLocaleTimeString",
		}},
		{File: "intl-locale.ts", Natives: localeNatives},
		{File: "intl-number.ts", Methods: []string{"Number.prototype.toLocaleString", "BigInt.prototype.toLocaleString"}},
		{File: "intl-segmenter.ts", Natives: segmenterNatives},
	}
}
