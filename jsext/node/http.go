package node

import "primed/jsext/realm"

func httpModules() []realm.Module { return nil }
