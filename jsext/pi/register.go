package pi

import (
	"cmp"
	"context"
	"slices"

	"github.com/dop251/goja"

	"primed/jsext/realm"
	"primed/schema"
	"primed/tools"
)

// A definition is a tool and the object that an extension registered it with.
type definition struct {
	tool   *tools.Tool
	object goja.Value
	// hidden is how an extension withdraws a tool.
	hidden bool
}

func (r *Runtime) registerTool(ext *extension, object goja.Value) {
	refuse := func(format string, args ...any) {
		panic(r.realm.Error("TypeError", "pi.registerTool: "+format, args...))
	}
	if _, ok := object.(*goja.Object); !ok {
		refuse("the definition must be an object with name, description, parameters and execute")
	}
	name := text(object, "name")
	if err := tools.CheckName(name); err != nil {
		refuse("%v", err)
	}
	if !realm.IsFunction(member(object, "execute")) {
		refuse("tool %s has no execute function", name)
	}
	parameters, err := r.options.Schemas.get(r.realm.ToJSON(member(object, "parameters")))
	if err != nil {
		refuse("the parameters of tool %s: %v", name, err)
	}
	active, exposure := member(object, "defaultActive"), text(object, "exposure")
	tool := &tools.Tool{
		ToolInfo: schema.ToolInfo{
			ToolSpec:   schema.ToolSpec{Name: name, Description: text(object, "description"), Parameters: parameters.document},
			Label:      cmp.Or(text(object, "label"), name),
			Source:     ext.path,
			ReplaySafe: text(object, "replay") == "safe",
		},
		PromptSnippet: text(object, "promptSnippet"),
		Sequential:    text(object, "executionMode") == "sequential",
		OnRequest:     active != nil && !active.ToBoolean() || exposure == "codemode" || exposure == "deferred",
		Validator:     parameters.validator,
	}
	for _, guideline := range elements(member(object, "promptGuidelines")) {
		tool.PromptGuidelines = append(tool.PromptGuidelines, guideline.String())
	}
	tool.Execute = bind(r.options.Current, tool, (*Runtime).execute)
	if realm.IsFunction(member(object, "prepareArguments")) {
		tool.Prepare = bind(r.options.Current, tool, (*Runtime).prepare)
	}
	tool.RendersCall, tool.RendersResult = realm.IsFunction(member(object, "renderCall")), realm.IsFunction(member(object, "renderResult"))
	r.add(ext, &definition{tool, object, exposure == "hidden"})
}

// bind makes a tool's function, which finds its runtime at each call so that the tool outlives a crash.
func bind[In, Out any](
	current func(context.Context) (*Runtime, error), tool *tools.Tool,
	method func(*Runtime, context.Context, goja.Value, In) (Out, error),
) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, err error) {
		r, err := current(ctx)
		if err != nil {
			return out, err
		}
		object := r.find(tool)
		if object == nil {
			return out, schema.Extension.Errorf("%s has restarted and no longer registers tool %s", tool.Source, tool.Name)
		}
		return method(r, ctx, object, in)
	}
}

func (r *Runtime) add(ext *extension, added *definition) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := ext.indexOf(added.tool.Name); i >= 0 {
		ext.tools[i] = added
	} else {
		ext.tools = append(ext.tools, added)
	}
	r.tools = nil
}

func (e *extension) indexOf(name string) int {
	return slices.IndexFunc(e.tools, func(d *definition) bool { return d.tool.Name == name })
}

func (r *Runtime) find(tool *tools.Tool) goja.Value {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, ext := range r.extensions {
		if ext.path != tool.Source {
			continue
		}
		if i := ext.indexOf(tool.Name); i >= 0 {
			return ext.tools[i].object
		}
	}
	return nil
}

// Tools lists every extension's tools, in the order of loading. It returns the same slice until one is registered.
func (r *Runtime) Tools() []*tools.Tool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tools == nil {
		for _, ext := range r.extensions {
			for _, d := range ext.tools {
				if !d.hidden {
					r.tools = append(r.tools, d.tool)
				}
			}
		}
		r.tools = slices.Clip(r.tools)
	}
	return r.tools
}

// Tool returns the last of [Runtime.Tools] with this name, or nil.
func (r *Runtime) Tool(name string) *tools.Tool {
	for _, tool := range slices.Backward(r.Tools()) {
		if tool.Name == name {
			return tool
		}
	}
	return nil
}
