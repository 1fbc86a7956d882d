package pi

import "github.com/dop251/goja"

// durableParts are pi-durable and the packages that start it.
func durableParts() []part { return nil }

// durableFactory returns the factory for an entry file that exports none but installs durable extensions, or nil.
func (r *Runtime) durableFactory(_ goja.Value) goja.Value { return nil }
