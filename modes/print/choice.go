package print

import (
	"context"

	"primed/client"
	"primed/schema"
)

// A Choice says which session a job uses.
type Choice struct {
	schema.CreateParams
	// Continue takes the folder's most recently used session, if it has one.
	Continue bool
	// Existing is a session that must exist.
	Existing string
}

// open returns the session's id, and whether the job has made it.
func (choice Choice) open(ctx context.Context, c *client.Client) (id string, made bool, err error) {
	p := choice.CreateParams
	p.RequireModel = true
	if choice.Continue {
		for info, err := range c.Sessions(ctx, schema.ListParams{Cwd: p.Cwd, Limit: new(1)}) {
			if err != nil {
				return "", false, err
			}
			if !info.Ephemeral {
				choice.Existing = info.SessionID
				break
			}
		}
	}
	if choice.Existing != "" {
		p.ID = &choice.Existing
	}
	made = true
	if p.ID != nil && p.Fork == "" && p.Import == "" {
		_, err := c.Get(ctx, *p.ID)
		if made = schema.KindOf(err) == schema.NotFound; err != nil && (!made || choice.Existing != "") {
			return "", false, err
		}
	}
	if !made && p.Ephemeral != nil && *p.Ephemeral { // go on from it, and leave it as it is
		p.Fork, p.ID, made = *p.ID, nil, true
	}
	info, err := c.Create(ctx, p)
	// One that was asked for by id may be another job's too, so it is never taken back.
	return info.SessionID, made && p.ID == nil, err
}
