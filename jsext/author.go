package jsext

import (
	"context"
	"path/filepath"

	"primed/internal/config"
	"primed/jsext/modules"
	"primed/jsext/pi"
	"primed/jsext/realm"
	"primed/schema"
)

// A Server answers what the host packages ask for outside a session.
type Server func(context.Context, pi.Request) (any, error)

// Unsupported lists the places where an entry's sources import what primed lacks.
func (e *Engine) Unsupported(ctx context.Context, entry string, serve Server) ([]schema.ExtensionError, error) {
	uses := e.builds.Uses(config.RealPath(entry))
	runtime := e.detachedRuntime(e.library(), realm.Session{Cwd: filepath.Dir(entry), Log: e.log}, serve, func(*schema.ExtensionError) {})
	defer runtime.Stop(errUnloaded)
	var found []schema.ExtensionError
	err := runtime.Examine(ctx, entry, func(r *realm.Realm) {
		for _, use := range uses {
			name, whole := use.Module, use.Member == "default"
			if !whole {
				name += "." + use.Member
			}
			if modules.Lacks(r, use.Module, use.Member) && (whole || !modules.Lacks(r, use.Module, "default")) {
				use.At.Message = name + " is not supported by primed"
				found = append(found, use.At)
			}
		}
	})
	return found, err
}

// detachedRuntime returns one that belongs to no session.
func (e *Engine) detachedRuntime(library *realm.Library, place realm.Session, serve Server, report func(*schema.ExtensionError)) *pi.Runtime {
	return pi.NewRuntime(pi.Options{Library: library, Members: e.members(), Schemas: &e.schemas, Session: place, Report: report, Serve: serve})
}
