package node

import "strings"

// Builtins lists the modules that Node has without the "node:" prefix, whether or not they are here.
func Builtins() []string { return strings.Fields(builtinNames) }
