package loop

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"primed/schema"
)

// A Place is in an author's source. Lines and columns count from 1.
type Place struct {
	File         string
	Line, Column int
}

// PlaceOf returns where a source map puts a frame, or false for primed's own code.
func PlaceOf(frame goja.StackFrame) (Place, bool) {
	at := frame.Position()
	file, err := url.PathUnescape(at.Filename)
	return Place{file, at.Line, at.Column + 1}, err == nil && at.Filename != frame.SrcName() && strings.HasPrefix(file, "/")
}

// A Fault is what a script threw, with the nearest place in an author's own source.
type Fault struct {
	// Name is the error's class, if that says more than "Error".
	Name, Message string
	// Place has no file if it is unknown.
	Place
	// Fatal says that the fault stopped the loop.
	Fatal bool
}

func (f *Fault) Error() string {
	if f.Name == "" {
		return f.Message
	}
	return f.Name + ": " + f.Message
}

// Locate describes err for an author. It is blamed on file unless it knows its own place.
func Locate(err error, file string) *schema.ExtensionError {
	located := &schema.ExtensionError{File: file, Message: err.Error()}
	if fault, ok := errors.AsType[*Fault](err); ok && fault.File != "" {
		located.File, located.Line, located.Column = fault.File, fault.Line, fault.Column
	}
	return located
}

// faultAt takes the innermost frame that a source map puts in a file, and prefers one outside node_modules.
func faultAt(stack []goja.StackFrame, name, message string) *Fault {
	fault := &Fault{Name: name, Message: message}
	for _, frame := range stack {
		at, ok := PlaceOf(frame)
		if !ok {
			continue
		}
		own := !strings.Contains(at.File, "/node_modules/")
		if own || fault.File == "" {
			fault.Place = at
		}
		if own {
			break
		}
	}
	return fault
}

func (l *Loop) describe(thrown *goja.Exception) *Fault {
	name, message := "", "a value was thrown that cannot be shown"
	_ = l.vm.Try(func() { name, message = wordsOf(thrown.Value()) }) // its getters may throw too
	return faultAt(thrown.Stack(), name, message)
}

// Describe, called from a job, returns the fault for a value that a script threw.
func (l *Loop) Describe(thrown goja.Value) *Fault {
	return l.describe(l.vm.Try(func() { panic(thrown) }))
}

func wordsOf(thrown goja.Value) (name, message string) {
	object, ok := thrown.(*goja.Object)
	if !ok {
		return "", cmp.Or(thrown.String(), "an empty string was thrown")
	}
	text := func(key string) string {
		if value := object.Get(key); value != nil && goja.IsString(value) {
			return value.String()
		}
		return ""
	}
	name, message = text("name"), text("message")
	switch {
	case message == "" && object.ClassName() != "Error":
		if data, err := object.MarshalJSON(); err == nil && len(data) > len("null") {
			return "", string(data)
		}
		return "", object.String()
	case message == "":
		return "", cmp.Or(name, "Error")
	case message == "fetch failed": // only its cause says what to mend
		if cause, ok := object.Get("cause").(*goja.Object); ok && cause.Get("message") != nil {
			return name, message + ": " + cause.Get("message").String()
		}
	case name == "Error":
		return "", message
	}
	return name, message
}

type rejection struct {
	promise *goja.Promise
	stack   []goja.StackFrame // for a reason that has none of its own
}

// rejections holds the promises that were rejected with no handler during the current job.
type rejections struct {
	pending map[*goja.Promise]int // to the position in order
	order   []rejection
}

func (l *Loop) trackRejection(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
	r := &l.rejections
	if operation == goja.PromiseRejectionHandle {
		if i, ok := r.pending[promise]; ok {
			r.order[i] = rejection{}
			delete(r.pending, promise)
		}
		for len(r.order) > 0 && r.order[len(r.order)-1].promise == nil {
			r.order = r.order[:len(r.order)-1]
		}
		return
	}
	if r.pending == nil {
		r.pending = map[*goja.Promise]int{}
	}
	r.pending[promise] = len(r.order)
	r.order = append(r.order, rejection{promise, l.vm.CaptureCallStack(8, nil)})
}

func (r *rejections) take() []rejection {
	unhandled := slices.DeleteFunc(r.order, func(one rejection) bool { return one.promise == nil })
	*r = rejections{}
	return unhandled
}

func (l *Loop) reportRejection(rejected rejection) {
	fault := l.Describe(rejected.promise.Result())
	if fault.File == "" {
		fault = faultAt(rejected.stack, fault.Name, fault.Message)
	}
	fault.Name, fault.Message = "", "unhandled rejection: "+fault.Error()
	l.report(fault)
}
