package loop

import (
	"context"
	"errors"
	"time"

	"github.com/dop251/goja"
)

const (
	// abortGrace is how long a task has to obey its Abort.
	abortGrace = time.Second
	// yieldTime is how long a job may keep the loop once its task is given up.
	yieldTime = 500 * time.Millisecond

	neverYielded = "the code was interrupted because it ran without ever yielding"
)

// ErrStalled says that a task awaits a promise when no job or timer is left to settle it.
var ErrStalled = errors.New("it awaits a promise that nothing can settle")

// A Task is a call into JavaScript that a goroutine waits for. Its functions run as jobs, and may throw.
type Task[T any] struct {
	// Start returns a value or a promise.
	Start func() goja.Value
	// Finish, if set, converts the settled value.
	Finish func(goja.Value) T
	// Abort, if set, tells a started task that its context has ended. It then has a short grace.
	Abort func()
	// Alone says that no later job will help the task along, so that it can fail with [ErrStalled].
	Alone bool
}

type outcome[T any] struct {
	value T
	err   error
}

// Await runs a task to its end. What the script throws is returned as a [*Fault].
//
// It returns within two seconds of ctx ending, whatever the script does. A task
// that merely goes on waiting is abandoned; a job that holds the loop is
// interrupted, which stops the loop.
func Await[T any](ctx context.Context, l *Loop, task Task[T]) (T, error) {
	done := make(chan outcome[T], 1)
	started := false // only jobs use it
	l.Post(func() {
		if started = ctx.Err() == nil; started {
			begin(l, task, done)
		} else {
			done <- outcome[T]{err: context.Cause(ctx)}
		}
	})
	if result, ok := receive(l, done, ctx.Done()); ok {
		return result.value, result.err
	}
	if task.Abort != nil {
		l.Post(func() {
			if started {
				task.Abort()
			}
		})
		grace, cancel := context.WithTimeout(context.Background(), abortGrace)
		defer cancel()
		if result, ok := receive(l, done, grace.Done()); ok {
			return result.value, result.err
		}
	}
	var none T
	if !l.responds() {
		return none, l.halt()
	}
	return none, context.Cause(ctx)
}

// receive waits for the task's outcome or the loop's end. It returns false if giveUp comes first.
func receive[T any](l *Loop, done <-chan outcome[T], giveUp <-chan struct{}) (outcome[T], bool) {
	select {
	case result := <-done:
		return result, true
	case <-l.stopped:
	case <-giveUp:
	}
	select {
	case result := <-done:
		return result, true
	default:
		err := l.Err()
		return outcome[T]{err: err}, err != nil
	}
}

func begin[T any](l *Loop, task Task[T], done chan<- outcome[T]) {
	var stalled func()
	settle := func(result outcome[T]) {
		l.watchIdle(&stalled, false)
		select {
		case done <- result:
		default: // a thenable may call back twice
		}
	}
	attempt := func(step func()) {
		if thrown := l.vm.Try(step); thrown != nil {
			settle(outcome[T]{err: l.describe(thrown)})
		}
	}
	fulfil := func(value goja.Value) {
		var result outcome[T]
		if task.Finish != nil {
			result.value = task.Finish(value)
		}
		settle(result)
	}
	handler := func(step func(goja.Value)) goja.Value {
		return l.vm.ToValue(func(call goja.FunctionCall) goja.Value {
			attempt(func() { step(call.Argument(0)) })
			return goja.Undefined()
		})
	}
	if task.Alone {
		stalled = func() { settle(outcome[T]{err: ErrStalled}) }
		l.watchIdle(&stalled, true)
	}
	attempt(func() {
		value := task.Start()
		if then := thenOf(value); then != nil {
			l.Call(then, value, handler(fulfil), handler(func(reason goja.Value) { panic(reason) }))
		} else {
			fulfil(value)
		}
	})
}

func thenOf(value goja.Value) goja.Value {
	if object, ok := value.(*goja.Object); ok {
		then := object.Get("then")
		if _, ok := goja.AssertFunction(then); ok {
			return then
		}
	}
	return nil
}

// watchIdle adds or removes a job that runs once the loop has nothing else to wait for.
func (l *Loop) watchIdle(job *func(), on bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !on:
		delete(l.onIdle, job)
	case l.onIdle == nil:
		l.onIdle = map[*func()]struct{}{job: {}}
	default:
		l.onIdle[job] = struct{}{}
	}
}

func (l *Loop) responds() bool {
	ran := make(chan struct{})
	l.Post(func() { close(ran) })
	return closedWithin(ran, yieldTime)
}

// halt interrupts the running job, and returns the fault that stopped the loop.
func (l *Loop) halt() error {
	l.mu.Lock()
	l.halting = true
	l.vm.Interrupt(neverYielded)
	l.wakeLocked()
	l.mu.Unlock()
	if !closedWithin(l.stopped, yieldTime) { // inside a regular expression or a system call
		l.crash(&Fault{Message: neverYielded})
	}
	return l.Err()
}
