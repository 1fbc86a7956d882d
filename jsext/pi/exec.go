package pi

// execParts are pi.exec.
func execParts() []part { return nil }
