package bundle

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// A pack holds transformed modules by the digests of their sources. It is stored as one
// bundle, whose Sizes give the length of each module's code, in the order of the digests.
type pack struct {
	mu    sync.Mutex
	code  map[string]string // nil until the store has been read
	grown bool
}

// packFile stands in a key for the pack. No entry has this name, as theirs are absolute.
const packFile = "primed:modules"

func (p *pack) get(s store, id string) (code string, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.code == nil {
		p.code = unpack(s)
	}
	code, ok = p.code[id]
	return code, ok
}

// add must follow a get.
func (p *pack) add(id, code string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.code[id], p.grown = code, true
}

func unpack(s store) map[string]string {
	code := map[string]string{}
	head, out, ok := s.load(key{file: packFile})
	if !ok {
		return code
	}
	for _, id := range slices.Sorted(maps.Keys(head.Sizes)) {
		size := head.Sizes[id]
		if size < 0 || size > len(out.code) {
			break
		}
		code[id], out.code = out.code[:size], out.code[size:]
	}
	return code
}

func (p *pack) save(s store) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.grown {
		return
	}
	p.grown = false
	head, parts := record{Sizes: map[string]int{}}, []string{}
	for _, id := range slices.Sorted(maps.Keys(p.code)) {
		head.Sizes[id], parts = len(p.code[id]), append(parts, p.code[id])
	}
	s.save(key{file: packFile}, head, output{code: strings.Join(parts, "")})
}
