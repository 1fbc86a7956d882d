package rpc

func taskMethods() map[string]method { return nil }
