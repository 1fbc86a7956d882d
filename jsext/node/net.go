package node

import "primed/jsext/realm"

func netModules() []realm.Module { return nil }
