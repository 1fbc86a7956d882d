package tools

import (
	"context"
	"time"

	"primed/schema"
)

// Hooks see each call, and may refuse it, rewrite it or change its result. Each returns soon after its context ends.
type Hooks interface {
	// Start and End enclose every call, also one that is refused. took is zero if the tool did not run.
	Start(ctx context.Context, in Invocation)
	End(ctx context.Context, in Invocation, result schema.ToolResult, took time.Duration)
	// Admit returns the arguments to run with, or the result that stands in for running.
	Admit(ctx context.Context, in Invocation, arguments schema.JSON) (schema.JSON, *schema.ToolResult)
	// Progress must not block.
	Progress(in Invocation, update schema.JSON)
	// Amend returns the result of a call that ran, as it should be.
	Amend(ctx context.Context, in Invocation, arguments schema.JSON, result schema.ToolResult) schema.ToolResult
}

type noHooks struct{}

func (noHooks) Start(context.Context, Invocation)                                 {}
func (noHooks) End(context.Context, Invocation, schema.ToolResult, time.Duration) {}
func (noHooks) Progress(Invocation, schema.JSON)                                  {}

func (noHooks) Admit(_ context.Context, _ Invocation, arguments schema.JSON) (schema.JSON, *schema.ToolResult) {
	return arguments, nil
}

func (noHooks) Amend(_ context.Context, _ Invocation, _ schema.JSON, result schema.ToolResult) schema.ToolResult {
	return result
}
