package client

import (
	"context"

	"primed/schema"
)

// Tasks returns a session's durable tasks, oldest first.
func (c *Client) Tasks(ctx context.Context, sessionID string) ([]schema.Task, error) {
	list, err := call[schema.TaskList](ctx, c, "task.list", ref(sessionID))
	return list.Tasks, err
}

// SignalTask stores a signal for a task, and says what became of it.
func (c *Client) SignalTask(ctx context.Context, p schema.SignalParams) (string, error) {
	answer, err := call[schema.SignalResult](ctx, c, "task.signal", p)
	return answer.Result, err
}

// AbortTask aborts a task, and returns it once it has ended or a few seconds have passed.
func (c *Client) AbortTask(ctx context.Context, p schema.TaskRef) (schema.Task, error) {
	return call[schema.Task](ctx, c, "task.abort", p)
}
