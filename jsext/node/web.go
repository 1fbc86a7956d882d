package node

import (
	"strings"

	"primed/jsext/realm"
)

// webModules are the web platform's globals, and the modules that only compute.
func webModules() []realm.Module {
	return []realm.Module{
		{File: "abort.ts", Globals: []string{"AbortController", "AbortSignal", "EventTarget"}, Common: true},
		{File: "buffer.ts", Name: "node:buffer", Globals: []string{"Buffer"}, Natives: bufferNatives},
		{File: "console.ts", Name: "node:console", Globals: []string{"console"}, Natives: logNatives},
		{File: "clone.ts", Globals: []string{"structuredClone"}},
		{File: "text.ts", Globals: []string{"TextEncoder", "TextDecoder", "atob", "btoa"}, Natives: textNatives},
		{File: "url.ts", Name: "node:url"},
		{File: "web-url.ts", Globals: []string{"URL", "URLSearchParams"}, Natives: urlNatives},
		{File: "dom-exception.ts", Globals: []string{"DOMException"}},
		{File: "event.ts", Globals: []string{"Event", "CustomEvent"}},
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

// missingGlobals throw when they are used.
func missingGlobals() []string {
	return strings.Fields(`fetch Headers Request Response FormData Blob File WebSocket URL URLSearchParams
		TextEncoder TextDecoder ReadableStream WritableStream TransformStream atob btoa structuredClone
		crypto performance Intl WeakRef FinalizationRegistry`)
}
