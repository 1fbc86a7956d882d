package model

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"primed/internal/model/wire"
)

func TestGatheringEndsOnceEnoughHasArrived(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(make([]byte, 2*wire.FloodBytes))
		<-r.Context().Done()
	}))
	defer server.Close()
	registry := NewRegistry()
	defer registry.Close()
	request, err := http.NewRequest(http.MethodGet, server.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	var stream inflow
	if stream.Response, err = registry.http.Do(stream.watch(request)); err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	stream.Gather(24 * time.Hour) // the test never ends if this is waited out
	if n, err := stream.Read(make([]byte, 100)); n == 0 {
		t.Fatalf("nothing was read: %v", err)
	}
}
