package host

// tasks is a runtime's durable tasks.
type tasks struct{}

func taskServices() map[string]service { return nil }

// startTasks runs once the runtime is assembled, and again after each reload.
func (r *runtime) startTasks() {}

// stopTasks runs before the extensions close.
func (r *runtime) stopTasks() { _ = r.tasks }
