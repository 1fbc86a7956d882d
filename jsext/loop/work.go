package loop

import "context"

// Context ends when the loop stops.
func (l *Loop) Context() context.Context { return l.life }

// Hold says that something outside the loop will post a job, so that a task
// which waits for it is not taken for stalled. release may be called from any goroutine, and more than once.
func (l *Loop) Hold() (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holds++
	held := true
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if held {
			held = false
			l.holds--
			l.wakeLocked()
		}
	}
}

// Go runs work on a goroutine of its own, and then the job that it returns. The work must end soon after the loop does.
func (l *Loop) Go(work func(context.Context) (job func())) {
	release := l.Hold()
	go func() {
		defer release()
		defer func() {
			if cause := recover(); cause != nil {
				l.Post(func() { panic(cause) })
			}
		}()
		l.Post(work(l.life))
	}()
}
