package pgtest

import (
	"bytes"
	"net"
	"net/url"
	"sync"
)

// A Proxy stands between one client and a server, and makes the network between them fail.
type Proxy struct {
	// URL leads through the proxy.
	URL string

	listener net.Listener
	target   string
	running  sync.WaitGroup

	mu      sync.Mutex
	changed *sync.Cond
	links   map[*link]bool
	state   state
	trigger []byte
	dropped chan struct{}
}

type state int

const (
	passing state = iota
	cut
	stalled
)

type link struct {
	client, server net.Conn
	// dropped is set when the next reply is to be lost, and closed once it has been.
	dropped chan struct{}
}

func (l *link) close() {
	l.client.Close()
	l.server.Close()
}

// NewProxy listens on loopback and leads to a database's URL. The caller closes it.
func NewProxy(database string) (*Proxy, error) {
	parsed, err := url.Parse(database)
	if err != nil {
		return nil, err
	}
	p := &Proxy{target: parsed.Host, links: map[*link]bool{}}
	p.changed = sync.NewCond(&p.mu)
	if p.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	parsed.Host = p.listener.Addr().String()
	p.URL = parsed.String()
	p.running.Go(p.accept)
	return p, nil
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", p.target)
		if err != nil {
			client.Close()
			continue
		}
		l := &link{client: client, server: server}
		p.mu.Lock()
		p.links[l] = true
		p.mu.Unlock()
		p.running.Go(func() { p.carry(l, client, server) })
		p.running.Go(func() { p.carry(l, server, client) })
	}
}

func (p *Proxy) carry(l *link, from, to net.Conn) {
	defer l.close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if !p.admit(l, from == l.client, buffer[:n]) || err != nil {
			break
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			break
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.links, l)
}

// admit waits while the proxy is stalled, and reports whether data may pass.
func (p *Proxy) admit(l *link, request bool, data []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.state == stalled {
		p.changed.Wait()
	}
	switch {
	case request && p.trigger != nil && bytes.Contains(data, p.trigger):
		l.dropped, p.trigger = p.dropped, nil
	case !request && l.dropped != nil:
		close(l.dropped)
		return false
	}
	return p.state == passing
}

func (p *Proxy) set(to state) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state = to
	p.changed.Broadcast()
	for l := range p.links {
		if to == cut {
			l.close()
		}
	}
}

// Cut closes every connection, and each new one until Restore.
func (p *Proxy) Cut() { p.set(cut) }

// BlackHole keeps connections open and carries nothing. What was sent meanwhile arrives, late, after Restore.
func (p *Proxy) BlackHole() { p.set(stalled) }

// Restore undoes Cut and BlackHole.
func (p *Proxy) Restore() { p.set(passing) }

// DropReply delivers the next request that contains text, and closes its
// connection in place of the reply. The channel is closed when that has happened.
func (p *Proxy) DropReply(text string) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trigger, p.dropped = []byte(text), make(chan struct{})
	return p.dropped
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	p.listener.Close()
	p.Cut()
	p.running.Wait()
}
