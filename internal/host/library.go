package host

func libraryServices() map[string]service { return nil }
