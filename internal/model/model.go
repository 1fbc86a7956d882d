// Package model streams replies from language models.
package model

import (
	"context"
	"errors"

	"primed/internal/config"
	"primed/schema"
)

// Errors that callers act on.
var (
	ErrNoModel  = errors.New("no model is configured")
	ErrOverflow = errors.New("the conversation does not fit the model's context window")
)

// Config is a session's surroundings.
type Config struct {
	AgentDir, Cwd string
	Env           config.Env
	Settings      config.Settings
}

// An Observer follows a reply as it arrives.
type Observer interface {
	Delta(schema.Delta)
	Retry(schema.Retry)
}

// A Registry opens models.
type Registry struct{}

// NewRegistry returns a registry.
func NewRegistry() *Registry { return &Registry{} }

// Close drops idle connections.
func (r *Registry) Close() {}

// Open returns a client for PROVIDER/ID.
func (r *Registry) Open(name string, cfg Config) (*Client, error) {
	return nil, schema.Model.Errorf("%w", ErrNoModel)
}

// A Client is one session's use of one model.
type Client struct{}

// Refresh picks up changed configuration.
func (c *Client) Refresh(cfg Config) error { return nil }

// Info describes the model.
func (c *Client) Info() schema.ModelInfo { return schema.ModelInfo{} }

// Stream asks for one reply.
func (c *Client) Stream(ctx context.Context, req schema.Request, o Observer) (*schema.Message, error) {
	return &schema.Message{Role: schema.RoleAssistant, StopReason: schema.StopError}, schema.Model.Errorf("%w", ErrNoModel)
}
