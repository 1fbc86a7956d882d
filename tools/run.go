package tools

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"primed/schema"
)

// A Runner takes a session's calls along the one path.
type Runner struct {
	// Spill keeps the text that is cut from a result. It may be nil.
	Spill *Spill
}

// An Invocation is a call as a model or a client made it.
type Invocation struct {
	ID, Name  string
	Arguments schema.JSON
	// ArgumentsError says why the arguments could not be read, if they could not.
	ArgumentsError string
	// Begin, if set, is called once the call is sure to run, just before it does. An error stops it.
	Begin func() error
	// Update, if set, gets the tool's progress, one call at a time and never after Run returns. It must not block.
	Update func(schema.JSON)
}

// Run checks and runs a call. Whatever goes wrong becomes an error result,
// except that an error from Begin is returned.
func (r *Runner) Run(ctx context.Context, set *Set, in Invocation) (schema.ToolResult, error) {
	// Whatever may refuse or rewrite a call belongs in admit, and whatever changes its result in finish.
	tool, arguments, err := admit(ctx, set, in)
	if err != nil {
		return r.finish(schema.ToolError(err.Error()), false), nil
	}
	if in.Begin != nil {
		if err := in.Begin(); err != nil {
			return schema.ToolResult{}, err
		}
	}
	result, err := execute(ctx, tool, arguments, in)
	if err != nil {
		return r.finish(schema.ToolError(err.Error()), false), nil
	}
	return r.finish(result, tool.Bounded), nil
}

// admit finds a call's tool and the arguments to run it with, or says why it will not run.
func admit(ctx context.Context, set *Set, in Invocation) (tool *Tool, arguments schema.JSON, err error) {
	defer survive(in.Name, &err)
	if tool = set.Get(in.Name); tool == nil {
		return nil, nil, fmt.Errorf("unknown tool %.200q; %s", in.Name, set.offer())
	}
	if in.ArgumentsError != "" {
		return nil, nil, invalidArguments(tool, errors.New(in.ArgumentsError))
	}
	if arguments = in.Arguments; len(arguments) == 0 {
		arguments = schema.JSON("{}")
	}
	if tool.Prepare != nil {
		if arguments, err = tool.Prepare(ctx, arguments); err != nil {
			return nil, nil, invalidArguments(tool, err)
		}
	}
	if tool.Validator != nil {
		validator, err := tool.Validator()
		if err != nil {
			return nil, nil, fmt.Errorf("tool %s cannot be used: %w", tool.Name, err)
		}
		if arguments, err = validator.Check(arguments); err != nil {
			return nil, nil, invalidArguments(tool, err)
		}
	}
	if ctx.Err() != nil {
		return nil, nil, fmt.Errorf("%s was aborted before it began", tool.Name)
	}
	return tool, arguments, nil
}

func invalidArguments(tool *Tool, cause error) error {
	return fmt.Errorf("invalid arguments for %s: %w", tool.Name, cause)
}

func execute(ctx context.Context, tool *Tool, arguments schema.JSON, in Invocation) (result schema.ToolResult, err error) {
	updates := &relay{to: in.Update}
	defer updates.close()
	defer survive(tool.Name, &err)
	return tool.Execute(ctx, Call{ID: in.ID, Arguments: arguments, Update: updates.send})
}

// survive, when deferred, turns a panic into *err.
func survive(name string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("tool %s crashed: %v", name, cause)
	}
}

// A relay passes on a call's updates until it is closed.
type relay struct {
	mu sync.Mutex // held during to, so that no update can overtake the result
	to func(schema.JSON)
}

func (r *relay) send(update schema.JSON) {
	if fault := checkJSON(update); fault != "" {
		update = schema.MustMarshal(Progress{schema.Text("[An update was left out: " + fault + ".]")})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.to != nil {
		r.to(update)
	}
}

func (r *relay) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.to = nil
}

// Progress is the usual shape of an update.
type Progress struct {
	Content schema.Content `json:"content"`
}
