package client_test

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"primed/client"
	"primed/rpc"
	"primed/schema"
)

func TestAWaitForALongRunDoesNotHoldUpARedial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		aborted, abort := context.WithCancel(t.Context())
		serve := func(r *rpc.Request) {
			if r.Method == "session.abort" {
				abort()
			}
			context.AfterFunc(aborted, func() { r.Reply(schema.None{}, nil) })
		}
		c, err := client.Connect(t.Context(), client.Options{Dial: func(context.Context) (io.ReadWriteCloser, error) {
			ours, theirs := net.Pipe()
			rpc.NewConn(theirs, rpc.Options{Handle: serve}).Start()
			return ours, nil
		}})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		run, waited := schema.JSON(`{"sessionId":"s","runId":"r"}`), make(chan error, 1)
		go func() { waited <- c.Call(ctx, "session.wait", run, nil) }()
		synctest.Wait()
		c.Redial()
		if err := c.Call(ctx, "session.abort", run, nil); err != nil {
			t.Errorf("the abort: %v", err)
		}
		if err := <-waited; err != nil {
			t.Errorf("the wait: %v", err)
		}
	})
}
