package node

import "primed/jsext/realm"

// streamModules are events, streams and what is built on them.
func streamModules() []realm.Module { return nil }
