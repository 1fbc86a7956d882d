package pi

import (
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"primed/jsext/realm"
)

// A part is a module, with the members that it gives to pi and to ctx.
//
// Its export "api" has a function for each of the former, which takes the
// extension's path and returns the member. Its export "context" has one for
// each of the latter, which takes the ctx and runs at every read.
type part struct {
	realm.Module
	// API and Context list names, with spaces between.
	API, Context string
}

// What pi has and primed lacks. Each throws when it is used.
const (
	missingOfAPI     = "getMcpServers getPendingNamespaces registerMcpServer registerPendingNamespace unregisterMcpServer"
	missingOfContext = "switchSession"
)

// A memberTable gives the file that has each member, or "" if it is missing.
type memberTable map[string]string

func newMemberTable(missing string, names func(part) string) memberTable {
	table := memberTable{}
	for name := range strings.FieldsSeq(missing) {
		table[name] = ""
	}
	for _, p := range parts() {
		for name := range strings.FieldsSeq(names(p)) {
			table[name] = p.File
		}
	}
	return table
}

// Members says where each member of pi and ctx is. Runtimes share it.
type Members struct{ api, context memberTable }

// NewMembers gathers them from the layer's parts.
func NewMembers() *Members {
	return &Members{
		api:     newMemberTable(missingOfAPI, func(p part) string { return p.API }),
		context: newMemberTable(missingOfContext, func(p part) string { return p.Context }),
	}
}

// members is pi or ctx. A member's module is loaded when it is first read.
type members struct {
	r     *Runtime
	table memberTable
	own   map[string]goja.Value
	// label is "pi" or "ctx", and export the name under which modules offer its members.
	label, export string
	// subject is what a member is made from.
	subject goja.Value
}

func (m *members) Get(name string) goja.Value {
	if value, ok := m.own[name]; ok {
		return value
	}
	file, listed := m.table[name]
	switch {
	case !listed:
		return nil
	case file == "":
		return m.r.realm.Unsupported(m.label + "." + name)
	}
	value := m.r.loop.Call(member(m.r.export(file, m.export), name), goja.Undefined(), m.subject)
	if m.label == "pi" {
		m.own[name] = value
	}
	return value
}

func (m *members) Set(name string, value goja.Value) bool {
	m.own[name] = value
	return true
}

func (m *members) Has(name string) bool { return m.own[name] != nil || m.table[name] != "" }

func (m *members) Delete(name string) bool {
	delete(m.own, name)
	return true
}

func (m *members) Keys() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(m.own)), maps.Keys(m.table))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !m.Has(name) })
}

// newAPI makes the object that an extension knows as pi.
func (r *Runtime) newAPI(ext *extension) *goja.Object {
	vm := r.realm.VM
	return vm.NewDynamicObject(&members{r: r, table: r.options.Members.api, label: "pi", export: "api", subject: vm.ToValue(ext.path), own: map[string]goja.Value{
		"registerTool": vm.ToValue(func(call goja.FunctionCall) goja.Value {
			r.registerTool(ext, call.Argument(0))
			return goja.Undefined()
		}),
		"on": vm.ToValue(func(call goja.FunctionCall) goja.Value {
			return vm.ToValue(r.on(ext, call.Argument(0).String(), call.Argument(1)))
		}),
	}})
}

// newContext makes the ctx argument of a tool, a command or a handler.
func (r *Runtime) newContext(signal goja.Value) *goja.Object {
	m := &members{r: r, table: r.options.Members.context, label: "ctx", export: "context", own: map[string]goja.Value{"cwd": r.realm.VM.ToValue(r.realm.Cwd), "signal": signal}}
	ctx := r.realm.VM.NewDynamicObject(m)
	m.subject = ctx
	return ctx
}
